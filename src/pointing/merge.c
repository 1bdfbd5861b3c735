#include "pointing/merge.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

const char *survey_state_name(SurveyState state)
{
    static const char *const names[] = {[SURVEY_DONE] = "done",
                                        [SURVEY_UNFINISHED] = "unfinished",
                                        [SURVEY_FAILED] = "failed",
                                        [SURVEY_MISSING] = "missing",
                                        [SURVEY_DAMAGED] = "damaged"};
    return names[state];
}

static Status read_surveys(Merge *merge, const Caller *caller, Error *err)
{
    for (uint32_t i = 0; i < merge->n_surveys; i++) {
        TRY(report_progress(caller, "Reading the surveys", i / (double)merge->n_surveys, err));
        const MergedSurvey *survey = &merge->surveys[i];
        if (survey->state == SURVEY_DONE)
            TRY(merge_read_survey(merge, i, err));
        if (survey->state == SURVEY_DONE)
            merge->n_done++;
        else
            log_line(caller, LOG_WARN, "%s is left out (%s): %s", survey->path,
                     survey_state_name(survey->state), survey->reason);
    }
    return merge->n_done > 0 ? STATUS_OK
                             : fail(err, STATUS_FILE, "there is no finished survey to merge");
}

static int compare_places(const MergedSurvey *a, const MergedSurvey *b)
{
    int order = COMPARE(a->sky.start_mjd, b->sky.start_mjd);
    order = order ? order : COMPARE(a->ra_deg, b->ra_deg);
    return order ? order : COMPARE(a->dec_deg, b->dec_deg);
}

/* Series of different DMs have different checksums. */
static uint64_t data_of(const MergedSurvey *survey)
{
    return survey->tests_dispersion ? survey->checksum : 0;
}

static int by_place_and_dm(const void *left, const void *right)
{
    const MergedSurvey *a = *(MergedSurvey *const *)left, *b = *(MergedSurvey *const *)right;
    int order = compare_places(a, b);
    order = order ? order : COMPARE(data_of(a), data_of(b));
    order = order ? order : COMPARE(a->sky.low_dm_pc_cm3, b->sky.low_dm_pc_cm3);
    return order ? order : COMPARE(a, b);
}

/* Some telescopes give all their beams one position. */
static bool continues_beam(const MergedSurvey *before, const MergedSurvey *survey)
{
    return compare_places(before, survey) == 0 &&
           (survey->checksum == before->checksum ||
            (data_of(survey) == data_of(before) &&
             survey->sky.low_dm_pc_cm3 >= before->sky.high_dm_pc_cm3 &&
             survey->sky.high_dm_pc_cm3 > before->sky.low_dm_pc_cm3));
}

static Status list_beams(Merge *merge, Error *err)
{
    MergedSurvey **done = allocate(merge->n_done, sizeof(MergedSurvey *), err);
    if (!done || !(merge->beams = allocate(merge->n_done, sizeof(SkyBeam), err))) {
        free(done);
        return STATUS_NO_MEMORY;
    }
    size_t count = 0;
    for (size_t i = 0; i < merge->n_surveys; i++)
        if (merge->surveys[i].state == SURVEY_DONE)
            done[count++] = &merge->surveys[i];
    qsort(done, count, sizeof(MergedSurvey *), by_place_and_dm);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !continues_beam(done[i - 1], done[i]))
            merge->beams[merge->n_beams++] = done[i]->sky;
        done[i]->beam = (uint32_t)merge->n_beams - 1;
        SkyBeam *beam = &merge->beams[done[i]->beam];
        beam->high_dm_pc_cm3 = fmax(beam->high_dm_pc_cm3, done[i]->sky.high_dm_pc_cm3);
    }
    free(done);
    return STATUS_OK;
}

static int strongest_first(const void *left, const void *right)
{
    const BeamCandidate *a = left, *b = right;
    int order = COMPARE(b->single_trial_significance, a->single_trial_significance);
    order = order ? order : COMPARE(a->survey, b->survey);
    return order ? order : COMPARE(a->rank, b->rank);
}

static int by_rank(const void *left, const void *right)
{
    const MergedSource *a = left, *b = right;
    const int order = COMPARE(merged_source_is_promising(b), merged_source_is_promising(a));
    return order ? order : COMPARE(a->best, b->best);
}

/* `seen_by` has a zero for each beam. */
static void tally_sources(Merge *merge, size_t *seen_by)
{
    for (size_t s = 0; s < merge->n_sources; s++) {
        MergedSource *source = &merge->sources[s];
        const bool is_promising = merged_source_is_promising(source);
        merge->n_promising += is_promising;
        merge->n_flagged += !is_promising && source->significance >= SIGNIFICANT;
        for (const BeamCandidate *seen = source->best; seen; seen = merge_next(merge, seen)) {
            MergedSurvey *survey = &merge->surveys[seen->survey];
            source->n_beams += seen_by[survey->beam] != s + 1;
            seen_by[survey->beam] = s + 1;
            if (is_promising && survey->n_promising++ == 0)
                survey->best_source = s;
        }
    }
}

static Status list_sources(Merge *merge, Error *err)
{
    size_t *seen_by = allocate(merge->n_beams, sizeof *seen_by, err);
    if (!seen_by || !(merge->sources = allocate(merge->n_candidates, sizeof(MergedSource), err))) {
        free(seen_by);
        return STATUS_NO_MEMORY;
    }
    const double trials = log10((double)merge->n_done);
    for (size_t i = 0; i < merge->n_candidates; i++) {
        const BeamCandidate *best = &merge->candidates[i];
        if (best->leader == i)
            merge->sources[merge->n_sources++] =
                (MergedSource){best, .significance = fmax(best->significance - trials, 0)};
    }
    qsort(merge->sources, merge->n_sources, sizeof(MergedSource), by_rank);
    tally_sources(merge, seen_by);
    free(seen_by);
    return STATUS_OK;
}

Status merge_surveys(Merge *merge, const MergeInput *inputs, size_t n_inputs, const char *folder,
                     const Caller *caller, Error *err)
{
    *merge = (Merge){0};
    TRY(merge_find_surveys(merge, inputs, n_inputs, folder, err));
    TRY(read_surveys(merge, caller, err));
    TRY(list_beams(merge, err));
    if (merge->n_candidates > 0)
        qsort(merge->candidates, merge->n_candidates, sizeof(BeamCandidate), strongest_first);
    TRY(merge_join_candidates(merge, caller, err));
    return list_sources(merge, err);
}

void merged_survey_free(MergedSurvey *survey)
{
    free(survey->path);
    free(survey->resolved);
    free(survey->link);
    free(survey->reason);
}

void merge_free(Merge *merge)
{
    for (size_t i = 0; i < merge->n_surveys; i++)
        merged_survey_free(&merge->surveys[i]);
    free(merge->surveys);
    free(merge->beams);
    free(merge->candidates);
    free(merge->sources);
    *merge = (Merge){0};
}
