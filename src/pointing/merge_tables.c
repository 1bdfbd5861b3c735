#include "base/memory.h"
#include "pointing/merge_report.h"
#include "survey/folder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A spreadsheet takes no more in one field. */
enum { MAX_NAMES_BYTES = 32000 };

static Status put_beam(Table *table, const MergedSurvey *survey, Error *err)
{
    const bool is_done = survey->state == SURVEY_DONE;
    const SkyBeam *sky = &survey->sky;
    table_put_text(table, survey->name);
    table_put_text(table, survey_state_name(survey->state));
    const double facts[] = {survey->ra_deg,
                            survey->dec_deg,
                            sky->start_mjd,
                            sky->duration_s,
                            sky->low_dm_pc_cm3,
                            sky->high_dm_pc_cm3,
                            (double)survey->n_candidates,
                            (double)survey->n_promising,
                            survey->n_promising > 0 ? (double)survey->best_source + 1 : NAN};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        table_put(table, is_done ? facts[i] : NAN);
    char *page = format_text(err, "%s/" SURVEY_PAGE, survey->link);
    if (!page)
        return STATUS_NO_MEMORY;
    table_put_text(table, is_done ? page : "");
    table_put_text(table, is_done ? "" : survey->reason);
    free(page);
    return STATUS_OK;
}

Status merge_beam_table_make(Table *table, const Merge *merge, Error *err)
{
    // clang-format off
    static const Column columns[] = {
        {TEXTS("beam"), .is_quoted = true}, {TEXTS("status")},
        {DECIMALS("ra_deg", 7)}, {DECIMALS("dec_deg", 7)}, {DECIMALS("start_mjd", 9)},
        {DIGITS("duration_s", 9)}, {DIGITS("dm_low", 9)}, {DIGITS("dm_high", 9)},
        {DIGITS("candidates", 12)}, {DIGITS("sources", 12)}, {DIGITS("best_rank", 12)},
        {TEXTS("report")}, {TEXTS("reason"), .is_quoted = true},
    };
    // clang-format on
    TRY(table_make(table, columns, COUNT_OF(columns), merge->n_surveys, err));
    for (size_t i = 0; i < merge->n_surveys; i++)
        TRY(put_beam(table, &merge->surveys[i], err));
    return table_finish(table, err);
}

/* Strongest first. `listed_by` has room for each survey. */
static void list_beam_names(char *names, const Merge *merge, const MergedSource *source,
                            const MergedSource **listed_by)
{
    size_t length = 0;
    names[0] = '\0';
    for (const BeamCandidate *seen = source->best; seen; seen = merge_next(merge, seen)) {
        const char *name = merge->surveys[seen->survey].name;
        if (length + strlen(name) + 1 >= MAX_NAMES_BYTES)
            break;
        if (listed_by[seen->survey] != source)
            length += (size_t)snprintf(names + length, MAX_NAMES_BYTES - length, "%s%s",
                                       length > 0 ? ";" : "", name);
        listed_by[seen->survey] = source;
    }
}

static void put_source(Table *table, const Merge *merge, size_t index, const char *beam_names)
{
    const MergedSource *source = &merge->sources[index];
    const BeamCandidate *best = source->best;
    const MergedSurvey *survey = &merge->surveys[best->survey];
    char flags[SOURCE_FLAGS_BYTES];
    source_flags_format(flags, best->flags);
    table_put(table, (double)index + 1);
    table_put(table, best->frequency_hz);
    table_put(table, best->dm_pc_cm3);
    table_put(table, source->significance);
    table_put_text(table, flags);
    table_put_text(table, survey->name);
    // clang-format off
    const double numbers[] = {
        survey->ra_deg, survey->dec_deg, (double)source->n_beams,
        best->rank, best->significance, best->single_trial_significance,
        best->n_harmonics, 1e3 / best->frequency_hz,
        best->fold_snr, best->pulse_width, best->slow_snr,
        best->orbit_period_s, best->orbit_radius_lt_s, best->orbit_phase_rad,
        best->ellipse.eccentricity, best->ellipse.periastron_rad, best->orbit_is_fixed,
        best->acceleration_m_s2, best->observed_hz,
        best->barycentric_hz, best->known_harmonic,
    };
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_put(table, numbers[i]);
    table_put_text(table, best->known);
    table_put_text(table, beam_names);
}

Status merge_source_table_make(Table *table, const Merge *merge, Error *err)
{
    // clang-format off
    static const Column columns[] = {
        {INTEGERS("rank")}, {DECIMALS("frequency_hz", 9)}, {DECIMALS("dm", 4)},
        {DECIMALS("significance", 2)}, {TEXTS("flags")}, {TEXTS("beam"), .is_quoted = true},
        {DECIMALS("ra_deg", 7)}, {DECIMALS("dec_deg", 7)}, {INTEGERS("beams")},
        {INTEGERS("beam_rank")}, {DECIMALS("beam_significance", 2)},
        {DECIMALS("single_trial_significance", 2)},
        {INTEGERS("harmonics")}, {DECIMALS("period_ms", 9)},
        {DECIMALS("fold_snr", 2)}, {DECIMALS("pulse_width", 4)}, {DIGITS("fast_folding_snr", 12)},
        CIRCLE_COLUMNS(""),
        ELLIPSE_COLUMNS(""), {DIGITS("orbit_is_fixed", 1)},
        {DIGITS("acceleration_m_s2", 9)}, {DIGITS("observed_frequency_hz", 12)},
        {DIGITS("barycentric_frequency_hz", 12)}, {DIGITS("known_harmonic", 12)},
        {TEXTS("known_pulsar"), .is_quoted = true}, {TEXTS("beam_names"), .is_quoted = true},
    };
    // clang-format on
    TRY(table_make(table, columns, COUNT_OF(columns), merge->n_sources, err));
    const MergedSource **listed_by = allocate(merge->n_surveys, sizeof(MergedSource *), err);
    char *names = allocate(MAX_NAMES_BYTES, 1, err);
    const bool has_memory = listed_by && names;
    for (size_t i = 0; i < merge->n_sources && has_memory; i++) {
        list_beam_names(names, merge, &merge->sources[i], listed_by);
        put_source(table, merge, i, names);
    }
    free(listed_by);
    free(names);
    return has_memory ? table_finish(table, err) : STATUS_NO_MEMORY;
}
