#include "exact/gpu/plan.h"

#include "exact/gpu/workshop.h"
#include "exact/whiten.h"

enum {
    SHORTEST_LENGTH = 256,
    LONGEST_LENGTH = 1 << 28,
    LOCAL_BYTES = 32 << 10,
    BINS_WORTH_AN_FFT = 128, /* Summed directly, in a series as long as that FFT. */
    MOST_FFT_PADDING = 4,    /* Beyond that it is not worth its memory. */
    /* Tasks times samples. Some tens of milliseconds on a card with few units for doubles. */
    LAUNCH_SAMPLES = 1 << 28,
};

bool exact_plan_is_usual(const Geometry *geometry, const SearchSettings *settings, bool uploads)
{
    const uint32_t length = whitening_length(geometry, settings);
    /* The running median's noise is seeded by the first sample, which the host must know. */
    const bool is_by_median = settings->noise == NOISE_RUNNING_MEDIAN && uploads &&
                              settings->box <= MAX_DEVICE_BOX &&
                              geometry->n_bins > 2 * geometry->edge;
    return (is_by_median || settings->noise == NOISE_SMOOTH_CURVE) && length_is_tuned(length) &&
           length >= SHORTEST_LENGTH && MAX(length, geometry->padded_length) <= LONGEST_LENGTH;
}

ExactPlan exact_plan_make(const Geometry *geometry, const SearchSettings *settings,
                          const ZapSpans *zaps, bool uploads)
{
    const bool by_curve = settings->noise == NOISE_SMOOTH_CURVE;
    const RedSpectrum spectrum = red_spectrum_for(geometry);
    const uint32_t n_tasks = MIN(LAUNCH_SAMPLES / geometry->n_samples, MAX_LAUNCH_TASKS);
    ExactPlan plan = {
        .geometry = *geometry,
        .noise = settings->noise,
        .box = by_curve ? 0 : settings->box,
        .length = whitening_length(geometry, settings),
        .uploads = uploads,
        .n_blocks = (geometry->n_samples + SECOND_SHIFT - 1) / SAMPLES_PER_BLOCK + 1,
        .n_launch_tasks = MAX(n_tasks / 2, 1) * 2,
        .most_knots = by_curve ? most_knots(&spectrum) : 0,
    };
    plan.table_bytes = 2 * (plan.most_knots + 1) * sizeof(DevicePiece) +
                       zaps->count * sizeof(DeviceZap) +
                       (by_curve ? 0 : zaps->n_bins * sizeof(Amplitude));
    const size_t n_block_sums = (size_t)plan.n_launch_tasks * plan.n_blocks * SLOTS_PER_TASK;
    const uint32_t padded_length = geometry->padded_length;
    const bool has_fft = length_is_tuned(padded_length) && padded_length >= plan.length &&
                         padded_length / MOST_FFT_PADDING <= plan.length;
    plan.most_direct_bins =
        has_fft ? BINS_WORTH_AN_FFT * (padded_length / geometry->n_samples) : UINT32_MAX;
    plan.work_bytes =
        MAX((has_fft ? padded_length : plan.length) / 2 + 1, n_block_sums) * sizeof(Amplitude);
    plan.total_bytes = workshop_bytes(&plan);
    return plan;
}

bool exact_plan_suits(const ExactPlan *plan, const Device *device)
{
    return device->has_doubles && device->local_memory_bytes >= LOCAL_BYTES &&
           MAX(plan->work_bytes, plan->table_bytes) <= device->largest_buffer_bytes;
}

bool exact_plan_covers(const ExactPlan *plan, const ExactPlan *wanted)
{
    return geometries_are_equal(&plan->geometry, &wanted->geometry) &&
           plan->noise == wanted->noise && plan->box == wanted->box &&
           plan->uploads >= wanted->uploads && plan->table_bytes >= wanted->table_bytes;
}
