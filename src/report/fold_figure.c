#include "report/fold_figure.h"

#include "report/fold_facts.h"
#include "report/plot.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* Under the facts stand up to four columns, each a low plot above a tall one. */
enum {
    FIGURE_WIDTH = 1240,
    FACTS_HEIGHT = 138,
    FACT_COLUMNS = 3,
    UPPER_HEIGHT = 120,
    LOWER_HEIGHT = 230,
    RIGHT_MARGIN = 16,
    PLOT_MARGINS = PLOT_MARGIN_TOP + PLOT_MARGIN_BOTTOM,
    FIGURE_HEIGHT = FACTS_HEIGHT + UPPER_HEIGHT + LOWER_HEIGHT + 2 * PLOT_MARGINS,
};

static const char DM_LABEL[] = "DM (pc/cm³)";

typedef struct {
    Plot upper, lower;
} Column;

static Column column_at(FILE *stream, int place, int n_columns)
{
    const double pitch = (double)(FIGURE_WIDTH - RIGHT_MARGIN) / n_columns;
    Column column = {.upper = {.stream = stream,
                               .left = place * pitch + PLOT_MARGIN_LEFT + 4,
                               .top = FACTS_HEIGHT + PLOT_MARGIN_TOP,
                               .width = pitch - PLOT_MARGIN_LEFT - 8,
                               .height = UPPER_HEIGHT}};
    column.lower = column.upper;
    column.lower.top += UPPER_HEIGHT + PLOT_MARGINS;
    column.lower.height = LOWER_HEIGHT;
    return column;
}

static void draw_facts(FILE *stream, const FoldJob *job)
{
    const Observation *observation = &job->observation;
    char date[48] = "", title[2 * OBSERVATION_TEXT_SIZE + 128];
    if (observation->start.day != 0)
        snprintf(date, sizeof date, " from MJD %.6f", mjd_to_days(observation->start));
    snprintf(title, sizeof title, "%.4f Hz in %s · %s%s%.4g s%s", job->fit.model.frequency_hz,
             *observation->source ? observation->source : "an unnamed field",
             observation->telescope, *observation->telescope ? " · " : "",
             observation_duration_s(observation), date);
    figure_text(stream, 18, 28, "font-size='16' font-weight='600'", title);

    Fact facts[MAX_FOLD_FACTS];
    const size_t n_facts = fold_facts_list(facts, job);
    for (size_t i = 0; i < n_facts; i++) {
        const size_t n_rows = (n_facts + FACT_COLUMNS - 1) / FACT_COLUMNS, place = i / n_rows,
                     row = i % n_rows;
        const double x = 18 + 408 * (double)place,
                     y = 50 + fmin(20, 96 / (double)n_rows) * (double)row;
        figure_text(stream, x, y, "font-size='13' fill='" PLOT_GREY "'", facts[i].name);
        figure_text(stream, x + 132, y, "font-size='13'", facts[i].value);
    }
}

/* Two turns are shown, so that no pulse is cut in half. */
static Axis phase_axis(const PhaseView *view)
{
    const double low = -0.5 - 0.5 / view->n_bins;
    return (Axis){.low = low, .high = low + 2, .label = "Pulse phase (turns)"};
}

static size_t bin_of_column(const PhaseView *view, size_t column)
{
    return (column + view->n_bins / 2) % view->n_bins;
}

static void draw_profile(Plot *plot, const PhaseView *view, const Axis *heights, const char *colour)
{
    double phases[4 * FOLD_BINS], values[4 * FOLD_BINS];
    plot->x = phase_axis(view);
    plot->y = *heights;
    const size_t n_corners = 4 * (size_t)view->n_bins;
    for (size_t corner = 0; corner < n_corners; corner++) {
        const size_t edge = (corner + 1) / 2;
        phases[corner] = plot->x.low + (double)edge / view->n_bins;
        values[corner] = view->profile[bin_of_column(view, corner / 2)];
    }
    plot_begin(plot);
    plot_line(plot, phases, values, n_corners, colour);
    plot_end(plot);
}

/* From a little below the typical value to the brightest but a few, which may be interference. */
static Range shade_range(const PhaseView *view)
{
    double values[MAX_VIEW_ROWS * FOLD_BINS];
    size_t count = 0;
    for (size_t row = 0; row < view->n_rows; row++)
        for (size_t bin = 0; bin < view->n_bins; bin++)
            values[count++] = view->rows[row][bin];
    const double low = floor(gsl_stats_select(values, 1, count, count / 4));
    const double high = ceil(gsl_stats_select(values, 1, count, count - 1 - count / 200));
    return (Range){low, fmax(high, low + 4)};
}

static Status draw_rows(Plot *plot, const PhaseView *view, Range shades, Error *err)
{
    double values[MAX_VIEW_ROWS * 2 * FOLD_BINS];
    const uint32_t n_columns = 2 * view->n_bins;
    for (size_t row = 0; row < view->n_rows; row++)
        for (size_t column = 0; column < n_columns; column++)
            values[row * n_columns + column] = view->rows[row][bin_of_column(view, column)];
    plot->x = phase_axis(view);
    plot_begin(plot);
    TRY(plot_shades(plot, values, n_columns, view->n_rows, shades.low, shades.high, "σ", err));
    plot_end(plot);
    return STATUS_OK;
}

/* Both columns take their scales from the fold with the orbit, so that they can be compared. */
static Status draw_time_column(Column column, const FoldJob *job, bool without_orbit, Error *err)
{
    const PhaseView *best = &job->views.by_time;
    const PhaseView *view = without_orbit ? &job->views.by_time_without_orbit : best;
    const bool has_orbit = spin_model_has_orbit(&job->fit.model);
    const Axis heights = axis_around(best->profile, best->n_bins, -3, "Intensity (σ)");
    column.upper.title = without_orbit ? "Profile without the orbit" : "Pulse profile";
    draw_profile(&column.upper, view, &heights, without_orbit ? PLOT_ORANGE : PLOT_BLUE);
    column.lower.title = without_orbit ? "Without the orbit"
                         : has_orbit   ? "With the orbit"
                                       : "Phase against time";
    column.lower.y = (Axis){.high = observation_duration_s(&job->observation), .label = "Time (s)"};
    return draw_rows(&column.lower, view, shade_range(best), err);
}

/* `mark` may be NULL. */
static void draw_curve(Plot *plot, const Curve *curve, const char *title, const char *x_label,
                       const double *mark)
{
    plot->title = title;
    plot->x = (Axis){.low = curve->x[0], .high = curve->x[curve->count - 1], .label = x_label};
    plot->y = axis_around(curve->y, curve->count, 0, "S/N");
    plot_begin(plot);
    if (mark)
        plot_mark_x(plot, *mark);
    plot_line(plot, curve->x, curve->y, curve->count, PLOT_BLUE);
    plot_end(plot);
}

static Status draw_band_column(Column column, const FoldJob *job, Error *err)
{
    if (job->views.dm_curve.count > 0)
        draw_curve(&column.upper, &job->views.dm_curve, "Strength against DM", DM_LABEL,
                   &job->fit.model.dm_pc_cm3);
    const double half_channel_mhz = job->observation.channel_width_mhz / 2;
    column.lower.title = "Across the band";
    column.lower.y = (Axis){.low = job->bottom_mhz - half_channel_mhz,
                            .high = job->top_mhz + half_channel_mhz,
                            .label = "Radio frequency (MHz)"};
    return draw_rows(&column.lower, &job->views.by_band, shade_range(&job->views.by_band), err);
}

static void draw_trials_column(Column column, const FoldFigure *figure)
{
    Plot *plot = &column.upper;
    plot->height += PLOT_MARGINS + LOWER_HEIGHT;
    plot->title = "Strength against DM";
    plot->x = axis_around(figure->trial_dms, figure->n_trials, figure->trial_dms[0], DM_LABEL);
    plot->y = axis_around(figure->trial_powers, figure->n_trials, 0, "Power in the search");
    plot_begin(plot);
    plot_mark_x(plot, figure->job->fit.model.dm_pc_cm3);
    plot_dots(plot, figure->trial_dms, figure->trial_powers, figure->n_trials, PLOT_BLUE);
    plot_end(plot);
}

static void draw_strength_column(Column column, const FoldViews *views)
{
    Curve spin = views->frequency_curve;
    const bool is_narrow = spin.x[spin.count - 1] < 0.1;
    for (size_t i = 0; i < spin.count && is_narrow; i++)
        spin.x[i] *= 1e3;
    draw_curve(&column.upper, &spin, "Strength against spin",
               is_narrow ? "Frequency offset (mHz)" : "Frequency offset (Hz)", &(double){0});
    draw_curve(&column.lower, &views->growth_curve, "Strength so far", "Time (s)", NULL);
}

Status fold_figure_write(FILE *stream, const FoldFigure *figure, Error *err)
{
    const FoldJob *job = figure->job;
    const bool has_orbit = spin_model_has_orbit(&job->fit.model);
    const bool has_bands = job->views.by_band.n_rows > 0;
    const bool has_trials = !has_bands && figure->n_trials > 1;
    const int n_columns = 2 + has_orbit + has_bands + has_trials;
    int place = 0;
    figure_begin(stream, FIGURE_WIDTH, FIGURE_HEIGHT, "Plots of the folded candidate");
    draw_facts(stream, job);
    TRY(draw_time_column(column_at(stream, place++, n_columns), job, false, err));
    if (has_orbit)
        TRY(draw_time_column(column_at(stream, place++, n_columns), job, true, err));
    if (has_bands)
        TRY(draw_band_column(column_at(stream, place++, n_columns), job, err));
    if (has_trials)
        draw_trials_column(column_at(stream, place++, n_columns), figure);
    draw_strength_column(column_at(stream, place, n_columns), &job->views);
    figure_end(stream);
    return STATUS_OK;
}
