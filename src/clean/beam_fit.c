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
    fit->bytes = window_bytes(shape) + (device ? gpu_passes_bytes(shape) : cpu_passes_bytes(shape));
    const uint64_t needed = needed_bytes(fit, options, device);
    fit->spare_bytes = room_bytes - MIN(needed, room_bytes);
    return needed <= room_bytes && shape->window_width <= MOST_COLUMNS &&
           (!device || window_bytes(shape) <= device->largest_buffer_bytes);
}

uint64_t beam_least_host_bytes(const Observation *observation, const BeamOptions *options)
{
    Observation cleaned = *observation;
    cleaned.n_samples /= MAX(options->cleaning.downsample, 1);
    BeamFit fit = {
        .shape = {.n_channels = cleaned.n_channels, .batch_length = clean_batch_length(&cleaned)}};
    (void)fits(&fit, 1, options, NULL, 0);
    return needed_bytes(&fit, options, NULL);
}

Status beam_fit(BeamFit *fit, const Observation *observation, const BeamOptions *options,
                bool has_bytes, const Device *device, uint64_t room_bytes, Error *err)
{
    *fit = (BeamFit){.shape = {observation->n_channels, clean_batch_length(observation),
                               .has_bytes = device && has_bytes}};
    const PassesShape *shape = &fit->shape;
    const size_t n_batches = batches_for(observation->n_samples, shape);
    if (!options->is_streamed && fits(fit, n_batches, options, device, room_bytes))
        return STATUS_OK;

    /* A device slides the margins in one step, so they must not be longer than a part. */
    const size_t n_margin_batches =
        batches_for(options->lead, shape) + batches_for(options->reach, shape);
    const size_t fewest = MIN(MAX(device ? n_margin_batches : 0, 1), n_batches);
    const uint64_t usual_bytes = device ? USUAL_DEVICE_PART_BYTES : USUAL_HOST_PART_BYTES;
    const size_t n_usual = (size_t)(MIN(usual_bytes, room_bytes / PART_DIVISOR) / sizeof(Level) /
                                    shape->n_channels / shape->batch_length);
    /* Sliding long margins for every short part would be most of the work. */
    const size_t n_wanted = MIN(MAX(MAX(n_usual, n_margin_batches / 2), fewest), n_batches);
    if (fits(fit, n_wanted, options, device, room_bytes) ||
        fits(fit, fewest, options, device, room_bytes))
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
        "the limit is %.0f MiB; downsample, lower the DM, or raise --memory-limit",
        needed_mib, room_mib);
}
