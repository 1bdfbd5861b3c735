#include "dedisperse/series_batch.h"

#include "base/memory.h"

#include <stdlib.h>

/* Where the beam is held whole, more series at once only share a little more of its sweep. */
enum { USUAL_BATCH_BYTES = 512 << 20, MOST_BATCH_TRIALS = 4096, TRANSIT_BYTES = 64 << 20 };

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

/* In samples. */
typedef struct {
    GpuSumsRoom device;
    uint64_t host;
} Room;

static size_t count_trials(const TierPlan *tiers)
{
    return tier_end(&tiers->tiers[tiers->count - 1]);
}

static uint64_t wanted_samples(const SeriesBatch *batch, BeamPlace place)
{
    const TierPlan *tiers = batch->tiers;
    const size_t end = MIN(count_trials(tiers), MOST_BATCH_TRIALS);
    uint64_t total = 0;
    for (const Tier *tier = tiers->tiers; tier <= tier_of(tiers, end - 1); tier++)
        total += tier->n_samples * (MIN(tier_end(tier), end) - tier->first_trial);
    const size_t n_trials =
        MAX(MAX(MAX_GROUP_TRIALS, 2 * batch->caller->n_threads), batch->n_wanted_trials);
    const uint64_t usual =
        MAX(USUAL_BATCH_BYTES / sizeof(float), tiers->tiers->n_samples * n_trials);
    return place.is_whole ? MIN(total, usual) : total;
}

/* Returns how many of the wanted samples find no room. */
static uint64_t size_buffers(GpuSumsRoom *room, uint64_t wanted, uint64_t longest,
                             uint64_t spare_bytes, const Device *device)
{
    const uint64_t largest =
        MAX(device->largest_buffer_bytes / sizeof(float) / longest, 1) * longest;
    uint64_t left = longest + spare_bytes / sizeof(float);
    for (size_t i = 0; i < MAX_SERIES_BUFFERS; i++) {
        /* No series spans two buffers, so the one before may have had room to spare. */
        const uint64_t size = MIN(MIN(wanted + (i > 0 ? longest : 0), largest), left);
        room->kept[i] = wanted > 0 && size >= longest ? (size_t)size : 0;
        wanted -= MIN(room->kept[i], wanted);
        left -= room->kept[i];
    }
    return wanted;
}

static Room room_in(const SeriesBatch *batch, BeamPlace place)
{
    const uint64_t longest = batch->tiers->tiers->n_samples, wanted = wanted_samples(batch, place);
    if (!place.session)
        return (Room){.host = MIN(wanted, longest + place.spare_bytes / sizeof(float))};
    const Device *device = place.session->device;
    Room room = {0};
    if (size_buffers(&room.device, wanted, longest, place.spare_bytes, device) == 0 ||
        place.is_read_once)
        return room;
    /* The way to the host and back is shorter than another reading. */
    const uint64_t part_bytes = place.longest_part * sizeof(float);
    const uint64_t transit_bytes = MAX(
        MIN(MIN(TRANSIT_BYTES, place.spare_bytes / 8), device->largest_buffer_bytes), part_bytes);
    if (2 * transit_bytes > place.spare_bytes || transit_bytes > place.spare_host_bytes / 4)
        return room;
    (void)size_buffers(&room.device, wanted, longest, place.spare_bytes - 2 * transit_bytes,
                       device);
    room.device.in_transit = (size_t)(transit_bytes / sizeof(float));
    room.host = (place.spare_host_bytes - transit_bytes) / sizeof(float);
    return room;
}

/* As many trials from first_trial on as fit, within its tier. */
static TrialRows rows_from(const TierPlan *tiers, size_t first_trial, size_t end_trial,
                           uint64_t n_samples)
{
    const Tier *tier = tier_of(tiers, first_trial);
    const size_t count =
        (size_t)MIN(MIN(end_trial, tier_end(tier)) - first_trial, n_samples / tier->n_samples);
    return (TrialRows){&tier->subbands, first_trial - tier->first_trial, count, 0,
                       (size_t)tier->n_samples};
}

/* Gives the trials from batch->first_trial on their places. Lists those on a device if there is a
 * list. */
static void lay_out(SeriesBatch *batch, size_t end_trial, Room room)
{
    size_t trial = batch->first_trial;
    end_trial = MIN(end_trial, trial + MOST_BATCH_TRIALS);
    batch->n_kept = 0;
    for (size_t buffer = 0, offset = 0; buffer < MAX_SERIES_BUFFERS && trial < end_trial;) {
        const TrialRows rows =
            rows_from(batch->tiers, trial, end_trial, room.device.kept[buffer] - offset);
        if (rows.n_trials > 0 && batch->kept)
            batch->kept[batch->n_kept++] = (KeptRows){rows, buffer, offset};
        trial += rows.n_trials;
        offset = rows.n_trials > 0 ? offset + rows.n_trials * rows.stride : 0;
        buffer += rows.n_trials == 0;
    }
    batch->first_on_host = trial;
    for (TrialRows rows; trial < end_trial &&
                         (rows = rows_from(batch->tiers, trial, end_trial, room.host)).n_trials > 0;
         trial += rows.n_trials)
        room.host -= rows.n_trials * rows.stride;
    batch->end_trial = trial;
}

size_t series_batch_end(const TierPlan *tiers, size_t first_trial, BeamPlace place,
                        const Caller *caller)
{
    SeriesBatch batch = {.tiers = tiers, .caller = caller, .first_trial = first_trial};
    lay_out(&batch, count_trials(tiers), room_in(&batch, place));
    return batch.end_trial;
}

static void drop_host_rows(SeriesBatch *batch)
{
    for (size_t row = 0; batch->host_rows && row < batch->end_trial - batch->first_on_host; row++)
        free_large(batch->host_rows[row]);
    free(batch->host_rows);
    batch->host_rows = NULL;
}

/* Each has its own memory, for the search to take over. */
static Status make_host_rows(SeriesBatch *batch, Error *err)
{
    const size_t count = batch->end_trial - batch->first_on_host;
    if (!(batch->host_rows = allocate(count, sizeof(float *), err)))
        return STATUS_NO_MEMORY;
    for (size_t row = 0; row < count; row++) {
        const Tier *tier = tier_of(batch->tiers, batch->first_on_host + row);
        if (!(batch->host_rows[row] = allocate_large((size_t)tier->n_samples, sizeof(float), err)))
            return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

static Status begin_sweep(SeriesBatch *batch, const Window *window, Error *err)
{
    if (window->kit && !batch->gpu) {
        const Room room = room_in(batch, beam_place(batch->beam));
        TRY(gpu_sums_open(&batch->gpu, window, &room.device, err));
    }
    if (batch->gpu)
        gpu_sums_begin_keeping(batch->gpu);
    return make_host_rows(batch, err);
}

static Status fill_from_part(void *context, const Part *part, Error *err)
{
    SeriesBatch *batch = context;
    if (part->first == 0)
        TRY(begin_sweep(batch, &part->window, err));
    for (size_t i = 0; i < batch->n_kept; i++)
        TRY(gpu_sums_keep(batch->gpu, &batch->kept[i], part, err));
    for (size_t trial = batch->first_on_host; trial < batch->end_trial;) {
        const TrialRows rows = rows_from(batch->tiers, trial, batch->end_trial, UINT64_MAX);
        float *const *samples = batch->host_rows + (trial - batch->first_on_host);
        TRY(batch->gpu ? gpu_sums_fill(batch->gpu, samples, &rows, part, batch->caller, err)
                       : cpu_sums_fill(samples, &rows, part, batch->caller, err));
        trial += rows.n_trials;
    }
    return STATUS_OK;
}

/* A group that is cut in two has its subbands added up twice. */
static size_t end_with_a_group(const TierPlan *tiers, size_t first_trial, size_t end_trial)
{
    const Tier *tier = tier_of(tiers, end_trial);
    const TrialGroup *group = tier->subbands.groups;
    while (tier->first_trial + group->first_trial + group->n_trials <= end_trial)
        group++;
    const size_t start = tier->first_trial + group->first_trial;
    return start > first_trial ? start : end_trial;
}

Status series_batch_fill(SeriesBatch *batch, size_t first_trial, size_t end_trial,
                         const char *stage, const Caller *reporter, Error *err)
{
    drop_host_rows(batch);
    const TierPlan *tiers = batch->tiers;
    if (!batch->kept &&
        !(batch->kept = allocate(tiers->count + MAX_SERIES_BUFFERS, sizeof(KeptRows), err)))
        return STATUS_NO_MEMORY;
    const BeamPlace place = beam_place(batch->beam);
    const Room room = room_in(batch, place);
    batch->first_trial = first_trial;
    lay_out(batch, end_trial, room);
    if (place.is_whole && batch->end_trial < end_trial)
        lay_out(batch, end_with_a_group(tiers, first_trial, batch->end_trial), room);
    TRY(beam_sweep(batch->beam, fill_from_part, batch, stage, reporter, err));
    return batch->gpu ? gpu_sums_check_sweep(batch->gpu, err) : STATUS_OK;
}

void series_batch_take(SeriesBatch *batch, size_t trial, SearchJob *job)
{
    const Tier *tier = tier_of(batch->tiers, trial);
    job->series = (Series){NULL, (uint32_t)tier->n_samples, tier->sample_time_s};
    /* Even for samples on the host, which tells the search that the device is worth using. */
    job->kit = batch->gpu ? gpu_sums_kit(batch->gpu) : NULL;
    if (trial >= batch->first_on_host) {
        job->series.samples = batch->host_rows[trial - batch->first_on_host];
        batch->host_rows[trial - batch->first_on_host] = NULL;
        return;
    }
    const KeptRows *kept = batch->kept;
    size_t row = trial - batch->first_trial;
    for (; row >= kept->rows.n_trials; kept++)
        row -= kept->rows.n_trials;
    job->buffer = gpu_sums_buffer(batch->gpu, kept->buffer);
    job->first_sample = kept->offset + row * kept->rows.stride;
}

Status series_batch_check(SeriesBatch *batch, Error *err)
{
    if (batch->gpu && kit_is_lost(gpu_sums_kit(batch->gpu)))
        return fail(err, STATUS_REMAKE, "the device's memory was given up");
    return batch->gpu ? gpu_sums_check_kept(batch->gpu, batch->kept, batch->n_kept, err)
                      : STATUS_OK;
}

void series_batch_free(SeriesBatch *batch)
{
    drop_host_rows(batch);
    free(batch->kept);
    gpu_sums_close(batch->gpu);
    batch->kept = NULL;
    batch->gpu = NULL;
}
