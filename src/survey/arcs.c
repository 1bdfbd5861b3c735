#include "survey/arcs.h"

ArcFacts survey_arc_of(const Survey *survey, size_t source)
{
    const FoldJob *fold = survey_fold_of(survey, source);
    if (fold)
        return fold->fit.arc;
    const Source *found = &survey->sources.sources[source];
    const Result *result = &survey->results[found->input].result;
    const Row *row = &result->rows.rows[found->row];
    const SpinModel model = spin_model_from_template(found->frequency_hz, &found->orbit, 0);
    const double error_s =
        found->slow_width_turns > 0 /* Then no row names it. */
            ? 0.6 * found->slow_width_turns / found->frequency_hz / found->slow_snr
            : arc_row_error_s(row->frequency_hz, row->power, row->n_harmonics,
                              !survey->plan.in_stages);
    return arc_measure(&model,
                       &(PulseTimes){.duration_s = result->facts.duration_s, .error_s = error_s});
}

bool survey_orbit_is_loose(const Survey *survey, size_t source)
{
    const SourceValues values = survey_best_values(survey, source);
    return orbit_moves(&values.orbit) && !survey_arc_of(survey, source).orbit_is_fixed;
}
