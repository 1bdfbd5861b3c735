#include "dedisperse/series_batch.h"

#include "base/memory.h"

#include <stdlib.h>

/* Where the beam is held whole, more series at once only share a little more of its sweep. */
enum { USUAL_BATCH_BYTES = 512 << 20, MOST_BATCH_TRIALS = 1024 };

static uint64_t longest_series_bytes(const TierPlan *tiers)
{
    return tiers->tiers->n_samples * sizeof(float);
}

EngineBytes series_batch_bytes(const TierPlan *tiers, const Caller *caller)
{
    uint64_t on_host = 0;
    for (const Tier *tier = tiers->tiers; tier < tiers->tiers + tiers->count; tier++)
        on_host = MAX(on_host, cpu_sums_bytes(&tier->subbands, caller->n_threads));
    return (EngineBytes){longest_series_bytes(tiers) + on_host,
                         longest_series_bytes(tiers) +
                             gpu_sums_bytes(tiers->tiers->subbands.n_channels)};
}

static size_t room_in_values(const TierPlan *tiers, BeamPlace place, const Caller *caller)
{
    const uint64_t each = longest_series_bytes(tiers);
    const size_t n_trials = tier_end(&tiers->tiers[tiers->count - 1]);
    uint64_t bytes = MIN(each + place.spare_bytes, each * MIN(n_trials, MOST_BATCH_TRIALS));
    if (place.is_whole)
        bytes =
            MIN(bytes, MAX(USUAL_BATCH_BYTES, each * MAX(MAX_GROUP_TRIALS, 2 * caller->n_threads)));
    if (place.session)
        bytes = MIN(bytes, place.session->device->largest_buffer_bytes);
    return (size_t)(MAX(bytes, each) / sizeof(float));
}

size_t series_batch_capacity(const Tier *tier, const TierPlan *tiers, BeamPlace place,
                             const Caller *caller)
{
    return MIN(room_in_values(tiers, place, caller) / (size_t)tier->n_samples, MOST_BATCH_TRIALS);
}

static void drop_host_rows(SeriesBatch *batch)
{
    for (size_t row = 0; batch->host_rows && row < batch->rows.n_trials; row++)
        free_large(batch->host_rows[row]);
    free(batch->host_rows);
    batch->host_rows = NULL;
}

/* Each has its own memory, for the search to take over. */
static Status make_host_rows(SeriesBatch *batch, Error *err)
{
    if (!(batch->host_rows = allocate(batch->rows.n_trials, sizeof(float *), err)))
        return STATUS_NO_MEMORY;
    for (size_t row = 0; row < batch->rows.n_trials; row++)
        if (!(batch->host_rows[row] = allocate_large(batch->rows.stride, sizeof(float), err)))
            return STATUS_NO_MEMORY;
    return STATUS_OK;
}

static Status fill_from_part(void *context, const Part *part, Error *err)
{
    SeriesBatch *batch = context;
    if (part->window.levels) {
        if (part->first == 0)
            TRY(make_host_rows(batch, err));
        return cpu_sums_fill(batch->host_rows, &batch->rows, part, batch->caller, err);
    }
    if (!batch->gpu) {
        const size_t n_values =
            room_in_values(batch->tiers, beam_place(batch->beam), batch->caller);
        TRY(gpu_sums_open(&batch->gpu, &part->window, n_values, false, err));
    }
    if (part->first == 0)
        gpu_sums_begin_rows(batch->gpu);
    return gpu_sums_fill(batch->gpu, &batch->rows, part, err);
}

/* A group that is cut in two has its subbands added up twice. */
static size_t end_with_a_group(const SubbandPlan *plan, size_t first, size_t end)
{
    const TrialGroup *group = plan->groups;
    while (group->first_trial + group->n_trials < end)
        group++;
    const bool is_cut = group->first_trial + group->n_trials > end;
    return is_cut && group->first_trial > first ? group->first_trial : end;
}

Status series_batch_fill(SeriesBatch *batch, size_t first_trial, size_t end_trial,
                         const char *stage, const Caller *reporter, Error *err)
{
    drop_host_rows(batch);
    const Tier *tier = tier_of(batch->tiers, first_trial);
    const BeamPlace place = beam_place(batch->beam);
    const size_t first = first_trial - tier->first_trial;
    const size_t n_wanted = MIN(end_trial, tier_end(tier)) - first_trial;
    size_t count = MIN(n_wanted, series_batch_capacity(tier, batch->tiers, place, batch->caller));
    if (count < n_wanted && place.is_whole)
        count = end_with_a_group(&tier->subbands, first, first + count) - first;
    batch->rows = (TrialRows){&tier->subbands, first, count, 0, (size_t)tier->n_samples};
    batch->first_trial = first_trial;
    batch->end_trial = first_trial + count;
    TRY(beam_sweep(batch->beam, fill_from_part, batch, stage, reporter, err));
    return batch->gpu ? gpu_sums_check_sweep(batch->gpu, err) : STATUS_OK;
}

void series_batch_take(SeriesBatch *batch, size_t trial, SearchJob *job)
{
    const Tier *tier = tier_of(batch->tiers, trial);
    const size_t row = trial - batch->first_trial;
    job->series = (Series){NULL, (uint32_t)tier->n_samples, tier->sample_time_s};
    if (batch->gpu) {
        job->kit = gpu_sums_kit(batch->gpu);
        job->buffer = gpu_sums_buffer(batch->gpu);
        job->first_sample = row * batch->rows.stride;
    } else {
        job->series.samples = batch->host_rows[row];
        batch->host_rows[row] = NULL;
    }
}

Status series_batch_check(SeriesBatch *batch, Error *err)
{
    if (batch->gpu && kit_is_lost(gpu_sums_kit(batch->gpu)))
        return fail(err, STATUS_REMAKE, "the device's memory was given up");
    return batch->gpu ? gpu_sums_check_rows(batch->gpu, &batch->rows, batch->rows.stride, err)
                      : STATUS_OK;
}

void series_batch_free(SeriesBatch *batch)
{
    drop_host_rows(batch);
    gpu_sums_close(batch->gpu);
    batch->gpu = NULL;
}
