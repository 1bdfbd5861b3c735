#include "report/plot.h"
#include "report/survey_report.h"

#include <math.h>

enum { WIDTH = 1240, FRAME_HEIGHT = 170, RIGHT_MARGIN = 20 };

static void draw_source(const Plot *plot, const Survey *survey, size_t index, double y)
{
    const Source *source = &survey->sources.sources[index];
    const SourceValues values = source_search_values(source);
    const char *colour = source->flags & SOURCE_INTERFERENCE ? PLOT_ORANGE
                         : source_is_promising(source)       ? PLOT_BLUE
                                                             : PLOT_GREY;
    const double radius = fmin(2.5 + 3 * log10(1 + source->significance), 11);
    fprintf(plot->stream,
            "<a href='#%s-%zu'><circle cx='%.1f' cy='%.1f' r='%.1f' fill='%s' fill-opacity='0.6'>"
            "<title>Candidate %zu: %.4f Hz, DM %.2f</title></circle></a>\n",
            survey_fold_of(survey, index) ? "candidate" : "row", index + 1,
            plot_x(plot, values.frequency_hz), plot_y(plot, y), radius, colour, index + 1,
            values.frequency_hz, values.dm_pc_cm3);
}

/* Interference lines up at one frequency or along DM 0, which no table shows as well. */
void survey_overview_write(FILE *stream, const Survey *survey, size_t n_sources)
{
    const SurveyPlan *plan = &survey->plan;
    const Source *sources = survey->sources.sources;
    double lowest_hz = 1, highest_hz = plan->options->f0_hz, strongest = 10;
    for (size_t i = 0; i < n_sources; i++) {
        lowest_hz = fmin(lowest_hz, sources[i].frequency_hz);
        highest_hz = fmax(highest_hz, sources[i].frequency_hz);
        strongest = fmax(strongest, sources[i].single_trial_significance);
    }
    const double dms[] = {plan->trials[0].dm, plan->trials[plan->n_trials - 1].dm};
    const bool has_dms = dms[1] > dms[0];
    Plot plot = {
        .stream = stream,
        .left = PLOT_MARGIN_LEFT + 4,
        .top = PLOT_MARGIN_TOP,
        .width = WIDTH - PLOT_MARGIN_LEFT - RIGHT_MARGIN,
        .height = FRAME_HEIGHT,
        .title = "Blue: significant. Orange: likely interference. Grey: within the noise.",
        .x = {0.8 * lowest_hz, 1.2 * highest_hz, "Spin frequency (Hz)", true},
        .y = has_dms ? axis_around(dms, 2, dms[0], "DM (pc/cm³)")
                     : (Axis){1, 2 * strongest, "Uncorrected significance", true},
    };
    figure_begin(stream, WIDTH, FRAME_HEIGHT + PLOT_MARGIN_TOP + PLOT_MARGIN_BOTTOM,
                 "All candidates by spin frequency");
    plot_begin(&plot);
    for (size_t i = n_sources; i-- > 0;)
        draw_source(&plot, survey, i,
                    has_dms ? sources[i].dm_pc_cm3 : sources[i].single_trial_significance);
    plot_end(&plot);
    figure_end(stream);
}
