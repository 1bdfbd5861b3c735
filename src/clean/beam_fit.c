#include "clean/beam_fit.h"

#include "clean/cleaner.h"

#include <math.h>

enum {
    MIB = 1 << 20,
    MOST_COLUMNS = 1 << 30,
    /* Longer parts save little, and the memory is better spent on more trials in a sweep. */
    PART_DIVISOR = 8,
    USUAL_HOST_PART_BYTES = 32 * MIB,
    USUAL_DEVICE_PART_BYTES = 256 * MIB,
    LARGE_DEVICE_PART_DIVISOR = 64,
    /* What a driver may take of the host's memory, which we can neither see nor limit. */
    DRIVER_BYTES = 512 * MIB,
};

static uint64_t window_bytes(const PassesShape *shape)
{
    return (uint64_t)shape->n_channels * window_stride(shape->window_width) * sizeof(Level);
}

static size_t batches_for(uint64_t n_samples, const PassesShape *shape)
{
    return (size_t)((n_samples + shape->batch_length - 1) / shape->batch_length);
}

static uint64_t needed_bytes(const BeamFit *fit, const BeamOptions *options, const Device *device)
{
    return fit->bytes + (device ? options->reserved.on_device
                                : options->reserved.on_host + options->overhead_bytes);
}

static bool fits(BeamFit *fit, size_t n_part_batches, const BeamOptions *options,
                 const Device *device, uint64_t room_bytes)
{
    PassesShape *shape = &fit->shape;
    fit->n_part_batches = n_part_batches;
    shape->window_width =
        options->lead + (n_part_batches + batches_for(options->reach, shape)) * shape->batch_length;
    fit->bytes = shape->n_windows * window_bytes(shape) +
                 (device ? gpu_passes_bytes(shape) : cpu_passes_bytes(shape));
    const uint64_t needed = needed_bytes(fit, options, device);
    fit->spare_bytes = room_bytes - MIN(needed, room_bytes);
    return needed <= room_bytes && shape->window_width <= MOST_COLUMNS &&
           (!device || window_bytes(shape) <= device->largest_buffer_bytes);
}

uint64_t beam_least_host_bytes(const Observation *observation, const BeamOptions *options)
{
    Observation cleaned = *observation;
    cleaned.n_samples /= MAX(options->cleaning.downsample, 1);
    BeamFit fit = {.shape = {.n_channels = cleaned.n_channels,
                             .batch_length = clean_batch_length(&cleaned),
                             .sums_bands = options->finds_lines,
                             .n_windows = 1}};
    (void)fits(&fit, 1, options, NULL, 0);
    return needed_bytes(&fit, options, NULL);
}

static bool fits_whole(BeamFit *fit, size_t n_batches, const BeamOptions *options,
                       const Device *device, uint64_t room_bytes)
{
    for (size_t n = 1; n <= MIN(device ? MAX_WINDOWS : 1, n_batches); n++) {
        const size_t n_part_batches = (n_batches - 1) / n + 1;
        fit->shape.n_windows = (n_batches - 1) / n_part_batches + 1;
        if (fits(fit, n_part_batches, options, device, room_bytes))
            return true;
    }
    fit->shape.n_windows = 1;
    return false;
}

static Status fit_window(BeamFit *fit, const Observation *observation, const BeamOptions *options,
                         const Device *device, uint64_t room_bytes, Error *err)
{
    const PassesShape *shape = &fit->shape;
    const size_t n_batches = batches_for(observation->n_samples, shape);
    if (!options->is_streamed && fits_whole(fit, n_batches, options, device, room_bytes))
        return STATUS_OK;

    /* A device slides the margins in one step, so they must not be longer than a part. */
    const size_t n_margin_batches =
        batches_for(options->lead, shape) + batches_for(options->reach, shape);
    const size_t fewest = MIN(MAX(device ? n_margin_batches : 0, 1), n_batches);
    const uint64_t usual_bytes =
        device ? MAX(USUAL_DEVICE_PART_BYTES, room_bytes / LARGE_DEVICE_PART_DIVISOR)
               : USUAL_HOST_PART_BYTES;
    const size_t n_usual = (size_t)(MIN(usual_bytes, room_bytes / PART_DIVISOR) / sizeof(Level) /
                                    shape->n_channels / shape->batch_length);
    /* Sliding long margins for every short part would be most of the work. */
    const size_t n_wanted = MIN(MAX(MAX(n_usual, n_margin_batches / 2), fewest), n_batches);
    for (size_t n = n_wanted; n > fewest; n /= 2)
        if (fits(fit, n, options, device, room_bytes))
            return STATUS_OK;
    if (fits(fit, fewest, options, device, room_bytes))
        return STATUS_OK;

    const double needed_mib = ceil((double)needed_bytes(fit, options, device) / MIB);
    const double room_mib = floor((double)room_bytes / MIB);
    if (device)
        return fail(
            err, STATUS_DEVICE_MEMORY,
            "the channels need %.0f MiB of device memory, %.0f in one buffer, and %.0f are free",
            needed_mib, ceil((double)window_bytes(shape) / MIB), room_mib);
    return fail(
        err, STATUS_BAD_VALUE,
        "the spectra that the delays span, and the work on them, need %.0f MiB of memory, and "
        "the limit is %.0f MiB; downsample, lower the DM, or %s",
        needed_mib, room_mib,
        options->has_limit_flag ? "raise --memory-limit" : "use a machine with more memory");
}

/* Bytes take half the room of levels, and are normalised again far faster than they are read. */
static void store_spectra_if_they_fit(BeamFit *fit, const Observation *observation,
                                      const Device *device)
{
    PassesShape shape = fit->shape;
    const size_t n_batches = batches_for(observation->n_samples, &shape);
    const uint64_t most_batches =
        device->largest_buffer_bytes / shape.batch_length / shape.n_channels;
    shape.n_stores = (size_t)((n_batches - 1) / MAX(most_batches, 1) + 1);
    shape.store_batches = (n_batches - 1) / shape.n_stores + 1;
    const uint64_t bytes = gpu_passes_bytes(&shape) - gpu_passes_bytes(&fit->shape);
    /* Each sweep must still make a good many series. */
    if (shape.n_stores > MAX_WINDOWS || bytes > fit->spare_bytes / 4 * 3)
        return;
    fit->shape = shape;
    fit->bytes += bytes;
    fit->spare_bytes -= bytes;
}

Status beam_fit(BeamFit *fit, const Observation *observation, const BeamOptions *options,
                bool has_bytes, const Device *device, uint64_t room_bytes, Error *err)
{
    *fit = (BeamFit){.shape = {observation->n_channels, clean_batch_length(observation),
                               .has_bytes = device && has_bytes, .sums_bands = options->finds_lines,
                               .n_windows = 1}};
    TRY(fit_window(fit, observation, options, device, room_bytes, err));
    fit->host_bytes = device ? gpu_passes_host_bytes(&fit->shape) : fit->bytes;
    const uint64_t limit = options->host_limit_bytes;
    const uint64_t needed = fit->host_bytes + options->reserved.on_host + options->overhead_bytes;
    if (needed > limit)
        return fail(err, STATUS_DEVICE_MEMORY,
                    "feeding it takes %.0f MiB of the host's memory, and the limit is %.0f MiB",
                    ceil((double)needed / MIB), floor((double)limit / MIB));
    uint64_t spare = limit - MIN(needed + (device ? DRIVER_BYTES : 0), limit);
    const uint64_t n_held =
        (uint64_t)fit->shape.n_windows * fit->n_part_batches * fit->shape.batch_length;
    const uint64_t memory_bytes = cleaner_memory_bytes(observation);
    fit->remembers =
        !options->is_streamed && n_held < observation->n_samples && memory_bytes <= spare / 4;
    if (fit->remembers) {
        fit->host_bytes += memory_bytes;
        spare -= memory_bytes;
    }
    fit->spare_host_bytes = spare;
    if (!device)
        fit->spare_bytes = spare;
    else if (fit->remembers && has_bytes)
        store_spectra_if_they_fit(fit, observation, device);
    return STATUS_OK;
}

BeamPlace beam_fit_place(const BeamFit *fit, const Observation *observation, Session *session)
{
    const size_t longest_part = fit->n_part_batches * fit->shape.batch_length;
    const bool is_whole = (uint64_t)fit->shape.n_windows * longest_part >= observation->n_samples;
    return (BeamPlace){session,
                       is_whole,
                       is_whole || fit->shape.n_stores > 0,
                       longest_part,
                       fit->bytes,
                       fit->spare_bytes,
                       fit->spare_host_bytes};
}
