#include "report/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define FIT_COLUMNS \
    {DECIMALS("fold_snr", 2)}, {DECIMALS("pulse_width", 4)}, {DECIMALS("orbit_gain", 2)}
#define ARC_COLUMNS \
    {DIGITS("apparent_frequency_hz", 12)}, {DIGITS("apparent_frequency_error_hz", 3)}, \
    {DIGITS("acceleration_m_s2", 9)}, {DIGITS("acceleration_error_m_s2", 3)}, \
    {DIGITS("jerk_m_s3", 9)}, {DIGITS("jerk_error_m_s3", 3)}, {DIGITS("orbit_is_fixed", 1)}, \
    {DIGITS("pulses_stray", 1)}
// clang-format on

static void put_fit(Table *table, const FoldJob *fold)
{
    table_put(table, fold ? fold->fit.signal_to_noise : NAN);
    table_put(table, fold ? fold->fit.width_turns : NAN);
    table_put(table, fold ? fold->fit.orbit_gain : NAN);
}

static void put_arc(Table *table, ArcFacts arc, const Orbit *orbit, const FoldJob *fold)
{
    const Measure measures[] = {arc.frequency_hz, arc.acceleration_m_s2, arc.jerk_m_s3};
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        table_put(table, measures[i].value);
        table_put(table, measures[i].error);
    }
    table_put(table, orbit_moves(orbit) ? (double)arc.orbit_is_fixed : NAN);
    const bool was_tested = orbit_moves(orbit) && fold && !fold->predictor;
    table_put(table, was_tested ? (double)fold->fit.pulses_stray : NAN);
}

/* No field needs quotes: a pulsar's name has no marks that matter here. */
static const Column candidate_columns[] = {
    {INTEGERS("rank")},
    {DECIMALS("frequency_hz", 9)},
    {DECIMALS("dm", 4)},
    {DECIMALS("significance", 2)},
    {INTEGERS("harmonics")},
    CIRCLE_COLUMNS(""),
    {TEXTS("flags")},
    {DECIMALS("period_ms", 9)},
    FIT_COLUMNS,
    {TEXTS("ephemeris")},
    {DECIMALS("search_frequency_hz", 9)},
    {DECIMALS("search_dm", 4)},
    CIRCLE_COLUMNS("search_"),
    {DECIMALS("single_trial_significance", 2)},
    {INTEGERS("trials_seen")},
    {TEXTS("result")},
    ELLIPSE_COLUMNS(""),
    ELLIPSE_COLUMNS("search_"),
    IDENTITY_COLUMNS,
    ARC_COLUMNS,
    {DIGITS("fast_folding_snr", 12)},
};

static void put_candidate(Table *table, const Survey *survey, size_t index)
{
    const Source *source = &survey->sources.sources[index];
    const SourceValues best = survey_best_values(survey, index);
    const SourceValues found = source_search_values(source);
    const FoldJob *fold = survey_fold_of(survey, index);
    char flags[SOURCE_FLAGS_BYTES], ephemeris[RESULT_NAME_BYTES] = "",
                                    result[RESULT_NAME_BYTES] = "";
    source_flags_format(flags, source->flags);
    if (survey->plan.options->folder) {
        survey_result_name(result, survey, source->input);
        if (fold)
            snprintf(ephemeris, sizeof ephemeris, SURVEY_CANDIDATE ".par", index + 1);
    }
    table_put(table, (double)index + 1);
    table_put(table, best.frequency_hz);
    table_put(table, best.dm_pc_cm3);
    table_put(table, source->significance);
    table_put(table, source->n_harmonics);
    table_put_circle(table, &best.orbit);
    table_put_text(table, flags);
    table_put(table, 1e3 / best.frequency_hz);
    put_fit(table, fold);
    table_put_text(table, ephemeris);
    table_put(table, found.frequency_hz);
    table_put(table, found.dm_pc_cm3);
    table_put_circle(table, &found.orbit);
    table_put(table, source->single_trial_significance);
    table_put(table, (double)source->n_results);
    table_put_text(table, result);
    table_put_ellipse(table, &best.orbit);
    table_put_ellipse(table, &found.orbit);
    table_put_identity(table, source, best.frequency_hz, &survey->sources);
    put_arc(table, survey->arcs[index], &best.orbit, fold);
    table_put(table, source->slow_snr > 0 ? round(100 * source->slow_snr) / 100 : NAN);
}

Status survey_table_make(Table *table, const Survey *survey, Error *err)
{
    TRY(table_make(table, candidate_columns, COUNT_OF(candidate_columns), survey->sources.count,
                   err));
    for (size_t i = 0; i < survey->sources.count; i++)
        put_candidate(table, survey, i);
    return table_finish(table, err);
}

Status fold_table_make(Table *table, const FoldJob *job, Error *err)
{
    static const Column columns[] = {{DECIMALS("frequency_hz", 9)},
                                     {DECIMALS("period_ms", 9)},
                                     {DECIMALS("dm", 4)},
                                     CIRCLE_COLUMNS(""),
                                     ELLIPSE_COLUMNS(""),
                                     FIT_COLUMNS,
                                     ARC_COLUMNS};
    const SpinModel *model = &job->fit.model;
    TRY(table_make(table, columns, COUNT_OF(columns), 1, err));
    table_put(table, model->frequency_hz);
    table_put(table, 1e3 / model->frequency_hz);
    table_put(table, model->dm_pc_cm3);
    table_put_circle(table, &model->orbit);
    table_put_ellipse(table, &model->orbit);
    put_fit(table, job);
    const Measure unknown = {NAN,
                             NAN}; /* A given ephemeris is followed, and nothing is measured. */
    put_arc(table, job->predictor ? (ArcFacts){unknown, unknown, unknown, false} : job->fit.arc,
            &model->orbit, job);
    return table_finish(table, err);
}

Status profile_table_make(Table *table, const PhaseView *view, Error *err)
{
    static const Column columns[] = {{DIGITS("phase", 9)}, {DIGITS("intensity", 9)}};
    TRY(table_make(table, columns, COUNT_OF(columns), view->n_bins, err));
    for (uint32_t bin = 0; bin < view->n_bins; bin++) {
        table_put(table, (double)bin / view->n_bins);
        table_put(table, view->profile[bin]);
    }
    return table_finish(table, err);
}

Status view_table_make(Table *table, const PhaseView *view, Error *err)
{
    TRY(table_make(table, &(Column){FLOATS("intensity", view->n_bins)}, 1, view->n_rows, err));
    float *values = table->arrays[0];
    for (size_t row = 0; row < view->n_rows; row++)
        memcpy(values + row * view->n_bins, view->rows[row], view->n_bins * sizeof *values);
    return STATUS_OK;
}
