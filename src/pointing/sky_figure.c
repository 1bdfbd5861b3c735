#include "pointing/merge_report.h"
#include "report/markup.h"
#include "report/plot.h"
#include "survey/folder.h"

#include <math.h>

/* Beams that lie further apart are plotted by their coordinates, and not around their middle. */
static const double NARROW_FIELD_DEG = 5;
enum { WIDTH = 1240, HEIGHT = 420, SOURCE_WIDTH = 600, SOURCE_HEIGHT = 220, RIGHT_MARGIN = 20 };
/* No more beams get a link each, or a size on a source's map, which keeps the page quick. */
enum { MAX_LINKED = 2000, MAX_SIZED = 200 };

typedef struct {
    Plot plot;
    double ra_deg, dec_deg; /* Of the middle. */
    bool is_narrow;
} SkyMap;

/* A narrow field has the east to its left, as the sky has. */
static void project(double point[2], const SkyMap *map, const MergedSurvey *survey)
{
    const double west_deg =
        remainder(map->ra_deg - survey->ra_deg, 360) * cos(survey->dec_deg * PI / 180);
    point[0] = map->is_narrow ? 60 * west_deg : survey->ra_deg;
    point[1] = map->is_narrow ? 60 * (survey->dec_deg - map->dec_deg) : survey->dec_deg;
}

/* One source's map has only the beams of its best time. */
static bool is_shown(const MergedSurvey *survey, const Merge *merge, const MergedSource *source)
{
    return survey->state == SURVEY_DONE &&
           (!source || beams_are_at_once(&merge->surveys[source->best->survey].sky, &survey->sky));
}

static void frame_sky(SkyMap *map, const Merge *merge, const MergedSource *source)
{
    const MergedSurvey *const end = merge->surveys + merge->n_surveys;
    double sum[3] = {0}, reach[2] = {0};
    for (const MergedSurvey *survey = merge->surveys; survey < end; survey++)
        for (int k = 0; k < 3 && is_shown(survey, merge, source); k++)
            sum[k] += survey->sky.direction[k];
    map->ra_deg = fmod(atan2(sum[1], sum[0]) * 180 / PI + 360, 360);
    map->dec_deg = atan2(sum[2], hypot(sum[0], sum[1])) * 180 / PI;
    map->is_narrow = true;
    for (const MergedSurvey *survey = merge->surveys; survey < end; survey++) {
        double point[2];
        project(point, map, survey);
        for (int k = 0; k < 2 && is_shown(survey, merge, source); k++)
            reach[k] = fmax(reach[k], fabs(point[k]));
    }
    Plot *plot = &map->plot;
    map->is_narrow = fmax(reach[0], reach[1]) < 60 * NARROW_FIELD_DEG;
    const double aspect = plot->width / plot->height;
    const double north = 1.15 * fmax(fmax(reach[1], reach[0] / aspect), 0.01);
    plot->x = map->is_narrow ? (Axis){-north * aspect, north * aspect, .label = "West (arcmin)"}
                             : (Axis){0, 360, .label = "Right ascension (degrees)"};
    plot->y = map->is_narrow ? (Axis){-north, north, .label = "North (arcmin)"}
                             : (Axis){-90, 90, .label = "Declination (degrees)"};
}

static void place(double pixel[2], const SkyMap *map, const MergedSurvey *survey)
{
    project(pixel, map, survey);
    pixel[0] = plot_x(&map->plot, pixel[0]);
    pixel[1] = plot_y(&map->plot, pixel[1]);
}

static void draw_beam(const SkyMap *map, const MergedSurvey *survey, double radius,
                      const char *colour, bool is_linked)
{
    FILE *stream = map->plot.stream;
    double pixel[2];
    place(pixel, map, survey);
    if (is_linked) {
        fprintf(stream, "<a href='%s/" SURVEY_PAGE "'><title>", survey->link);
        markup_write_text(stream, survey->name);
        fputs("</title>", stream);
    }
    fprintf(stream, "<circle cx='%.1f' cy='%.1f' r='%.1f' fill='%s' fill-opacity='0.6'/>%s\n",
            pixel[0], pixel[1], radius, colour, is_linked ? "</a>" : "");
}

static double largest_radius(const SkyMap *map, size_t n_beams)
{
    return fmin(fmax(0.45 * map->plot.height / sqrt((double)n_beams), 3), 13);
}

static void draw_all(const SkyMap *map, const Merge *merge)
{
    const double largest = largest_radius(map, merge->n_beams);
    for (size_t i = 0; i < merge->n_surveys; i++)
        if (merge->surveys[i].state == SURVEY_DONE)
            draw_beam(map, &merge->surveys[i], 0.4 * largest, PLOT_GREY,
                      merge->n_done <= MAX_LINKED);
    for (size_t i = MIN(merge->n_promising, MAX_LINKED); i-- > 0;)
        draw_beam(map, &merge->surveys[merge->sources[i].best->survey], 0.7 * largest, PLOT_BLUE,
                  true);
    for (size_t rank = MIN(merge->n_promising, MAX_SHOWN_SOURCES); rank > 0; rank--) {
        const MergedSurvey *survey = &merge->surveys[merge->sources[rank - 1].best->survey];
        size_t n_before = 0;
        for (size_t i = 0; i + 1 < rank; i++)
            n_before += &merge->surveys[merge->sources[i].best->survey] == survey;
        double pixel[2];
        place(pixel, map, survey);
        fprintf(map->plot.stream,
                "<a href='#source-%zu'><text x='%.1f' y='%.1f' font-weight='700' stroke='#fff' "
                "stroke-width='3' paint-order='stroke'>%zu</text></a>\n",
                rank, pixel[0] + 0.7 * largest + 2 + 16.0 * (double)n_before, pixel[1] + 4, rank);
    }
}

static void draw_source(const SkyMap *map, const Merge *merge, const MergedSource *source)
{
    size_t n_shown = 0;
    fputs("<path stroke='" PLOT_GREY "' stroke-width='2' stroke-linecap='round' d='",
          map->plot.stream);
    for (size_t i = 0; i < merge->n_surveys; i++) {
        double pixel[2];
        place(pixel, map, &merge->surveys[i]);
        if (is_shown(&merge->surveys[i], merge, source) && n_shown++ < MAX_LINKED)
            fprintf(map->plot.stream, "M%.1f %.1fh0", pixel[0], pixel[1]);
    }
    fputs("'/>\n", map->plot.stream);
    const double largest = largest_radius(map, n_shown);
    n_shown = 0;
    for (const BeamCandidate *seen = source->best; seen; seen = merge_next(merge, seen)) {
        /* The area goes as the signal-to-noise ratio. */
        const double share =
            seen->single_trial_significance / source->best->single_trial_significance;
        const MergedSurvey *survey = &merge->surveys[seen->survey];
        if (is_shown(survey, merge, source) && n_shown++ < MAX_SIZED)
            draw_beam(map, survey, largest * pow(fmin(fmax(share, 1e-3), 1), 0.25), PLOT_BLUE,
                      false);
    }
}

void sky_figure_write(FILE *stream, const Merge *merge, const MergedSource *source)
{
    const double width = source ? SOURCE_WIDTH : WIDTH, height = source ? SOURCE_HEIGHT : HEIGHT;
    char ra[SEXAGESIMAL_SIZE], dec[SEXAGESIMAL_SIZE], title[200];
    SkyMap map = {.plot = {stream, PLOT_MARGIN_LEFT + 4, PLOT_MARGIN_TOP,
                           width - PLOT_MARGIN_LEFT - RIGHT_MARGIN, height, .title = title}};
    frame_sky(&map, merge, source);
    sexagesimal_format(ra, map.ra_deg / 15);
    sexagesimal_format(dec, map.dec_deg);
    snprintf(title, sizeof title, map.is_narrow ? "%s Around %.10s %.11s" : "%s",
             source ? "Its strength in each beam."
                    : "Blue: where a significant source is strongest.",
             ra, dec);
    figure_begin(stream, width, height + PLOT_MARGIN_TOP + PLOT_MARGIN_BOTTOM,
                 "The beams on the sky");
    plot_begin(&map.plot);
    if (source)
        draw_source(&map, merge, source);
    else
        draw_all(&map, merge);
    plot_end(&map.plot);
    figure_end(stream);
}
