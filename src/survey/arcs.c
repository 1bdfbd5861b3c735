#include "survey/arcs.h"

#include "base/memory.h"
#include "base/parallel.h"

static ArcFacts arc_of(const Survey *survey, size_t source)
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
    ArcFacts arc = arc_measure(
        &model, &(PulseTimes){.duration_s = result->facts.duration_s, .error_s = error_s});
    arc.orbit_is_fixed = false; /* Only a fold can tell an orbit from its side lobes. */
    return arc;
}

static void measure_arc(void *context, size_t source, unsigned worker)
{
    (void)worker;
    const Survey *survey = context;
    survey->arcs[source] = arc_of(survey, source);
}

Status survey_measure_arcs(Survey *survey, Error *err)
{
    survey->arcs = allocate(survey->sources.count, sizeof *survey->arcs, err);
    if (!survey->arcs)
        return STATUS_NO_MEMORY;
    parallel_for(survey->plan.caller, survey->sources.count, measure_arc, survey);
    return STATUS_OK;
}

bool survey_orbit_is_loose(const Survey *survey, size_t source)
{
    const SourceValues values = survey_best_values(survey, source);
    return orbit_moves(&values.orbit) && !survey->arcs[source].orbit_is_fixed;
}
