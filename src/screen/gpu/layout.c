#include "screen/gpu/layout.h"

#include <math.h>

enum {
    MIB = 1 << 20,
    SHORTEST_COLUMN = 32,
    MAX_LOG2_DEPTH = 5,
    MAX_LATE_WRAPS = 3, /* Done as the first pass loads. More are quicker in a pass of their own. */
    MAX_LIBRARY_POINTS = 1 << 24,
    LIBRARY_TABLE_BYTES = MIB, /* clFFT's own twiddles, which it does not report. */
    /* More templates in a launch save little, so they get at most this much of a device. */
    GENEROUS_BYTES = 600 * MIB,
    GENEROUS_DIVISOR = 4,
};

static uint32_t groups_for(uint32_t count, uint32_t group_size)
{
    return (count + group_size - 1) / group_size;
}

static Status shape_own_fft(Layout *layout, Error *err)
{
    const uint32_t length = layout->geometry.padded_length;
    if (!length_is_tuned(length))
        return fail(err, STATUS_DEVICE, "the %s kernels take only lengths 2^n and 3*2^n, not %u",
                    layout->variant->name, length);
    while ((length << layout->stretch) % (SHORTEST_COLUMN * ROW_LENGTH) != 0)
        layout->stretch++;
    layout->n_rows = (length << layout->stretch) / ROW_LENGTH;
    layout->n_residues = layout->n_rows / SHORTEST_COLUMN;
    for (; layout->log2_depth < MAX_LOG2_DEPTH && layout->n_residues % 2 == 0; layout->log2_depth++)
        layout->n_residues /= 2;
    layout->n_filled_rows = layout->n_resample_groups * (SAMPLES_PER_GROUP / ROW_LENGTH);
    const uint32_t n_wraps = groups_for(layout->n_filled_rows, layout->n_rows / layout->n_residues);
    layout->n_early_wraps = n_wraps > MAX_LATE_WRAPS ? n_wraps : 0;
    layout->first_stride = (layout->n_rows + 1) * (ROW_LENGTH / 2);
    layout->second_stride = layout->n_rows * ROW_LENGTH;
    return STATUS_OK;
}

static Status shape_library_fft(Layout *layout, Error *err)
{
    static const uint32_t radices[] = {2, 3, 5, 7, 11, 13};
    const uint32_t length = layout->geometry.padded_length;
    uint32_t rest = layout->n_library_points = length % 2 ? length : length / 2;
    for (size_t r = 0; r < COUNT_OF(radices); r++)
        while (rest % radices[r] == 0)
            rest /= radices[r];
    if (rest > 1)
        return fail(err, STATUS_DEVICE,
                    "the padded length %u has a prime factor above 13, which clFFT cannot do",
                    length);
    if (layout->n_library_points > MAX_LIBRARY_POINTS)
        return fail(err, STATUS_DEVICE, "the padded length %u is too long for clFFT", length);
    layout->first_stride = layout->geometry.n_bins;
    layout->second_stride = 2 * layout->n_library_points;
    /* Its scratch buffer is at least the size of the data; only its plan can tell the rest. */
    layout->library_bytes = (uint64_t)layout->second_stride * sizeof(float);
    return STATUS_OK;
}

static uint64_t table_bytes(const Layout *layout)
{
    if (layout->variant->uses_library_fft)
        return LIBRARY_TABLE_BYTES + 8ULL * (2 * ROW_LENGTH + layout->geometry.n_bins / ROW_LENGTH);
    return 48ULL * layout->n_rows + 4232ULL * layout->n_residues + (16 << 10);
}

size_t layout_series_bytes(const Layout *layout)
{
    return ((size_t)layout->guest_first + layout->geometry.n_samples) * layout->value_bytes;
}

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / MIB;
}

static Status fit_memory(Layout *layout, const Device *device, const LayoutLimits *limits,
                         Error *err)
{
    const uint64_t fixed = layout_series_bytes(layout) + table_bytes(layout) +
                           3 * sizeof(Transfer) + layout->library_bytes;
    const uint64_t each =
        ((uint64_t)layout->first_stride + layout->second_stride) * layout->value_bytes +
        layout->n_resample_groups * 2 * sizeof(float);
    const uint64_t largest =
        MAX(MAX(layout->first_stride, layout->second_stride) * layout->value_bytes,
            MAX(layout->library_bytes, layout_series_bytes(layout)));
    const uint64_t limit = limits->memory_limit_bytes ? limits->memory_limit_bytes : UINT64_MAX;
    const uint64_t whole = MIN(limit, device->memory_bytes);
    const uint64_t allowed = whole - MIN(limits->held_bytes, whole);
    if (fixed + each > allowed)
        return fail(
            err, STATUS_DEVICE_MEMORY, "the search needs %.0f MiB of device memory, and %s %.0f",
            ceil(mebibytes(fixed + each)),
            whole == limit ? "--device-memory-limit allows" : "it has", floor(mebibytes(allowed)));
    if (largest > device->largest_buffer_bytes)
        return fail(err, STATUS_DEVICE_MEMORY,
                    "the search needs %.0f MiB of device memory in one buffer, and it allows %.0f",
                    ceil(mebibytes(largest)), floor(mebibytes(device->largest_buffer_bytes)));

    const uint64_t room =
        MIN(allowed, MIN(GENEROUS_BYTES, device->memory_bytes / GENEROUS_DIVISOR));
    uint64_t count = room > fixed + each ? (room - fixed) / each : 1;
    count = MIN(MIN(count, device->largest_buffer_bytes / largest), limits->most_launch_templates);
    /* A CPU gains nothing from wider launches, and loses its caches. */
    layout->launch_templates =
        layout->variant->uses_library_fft ? 1 : (uint32_t)MIN(count, device->is_gpu ? count : 2);
    layout->total_bytes = fixed + each * layout->launch_templates;
    layout->most_library_bytes =
        MIN(layout->library_bytes + allowed - layout->total_bytes, device->largest_buffer_bytes);
    return STATUS_OK;
}

static Status plan(Layout *layout, const Variant *variant, const Geometry *geometry,
                   Precision precision, const Device *device, const LayoutLimits *limits,
                   Error *err)
{
    if (variant->uses_library_fft)
        precision = PRECISION_FINE;
    *layout = (Layout){
        .variant = variant,
        .precision = precision,
        .geometry = *geometry,
        .value_bytes = precision_bytes(precision),
        .guest_first =
            limits->takes_guests ? groups_for(geometry->n_samples, GROUP_SIZE) * GROUP_SIZE : 0,
        .n_resample_groups = groups_for(geometry->n_samples, SAMPLES_PER_GROUP),
        .n_screen_groups = groups_for(MAX(geometry->end, 1), BLOCKS_PER_GROUP * SUMS_PER_BLOCK),
    };
    TRY(variant_check(variant, device, err));
    TRY(variant->uses_library_fft ? shape_library_fft(layout, err) : shape_own_fft(layout, err));
    layout->n_checked_cells =
        layout->n_screen_groups * (BLOCKS_PER_GROUP * SUMS_PER_BLOCK / BINS_PER_CELL);
    layout->n_cells = MAX(layout->n_checked_cells,
                          groups_for(geometry->n_bins, GROUP_SIZE * BINS_PER_CELL) * GROUP_SIZE);
    layout->first_stride = MAX(layout->first_stride, layout->n_resample_groups * SAMPLES_PER_GROUP);
    layout->second_stride = MAX(layout->second_stride, layout->n_cells);
    return fit_memory(layout, device, limits, err);
}

Status layout_plan(Layout *layout, const Variant *variant, const Geometry *geometry,
                   Precision precision, const Device *device, const LayoutLimits *limits,
                   Error *err)
{
    /* CPU drivers convert float16 in software, so there it is only a way to save memory. */
    if (!device->is_gpu &&
        plan(layout, variant, geometry, PRECISION_FINE, device, limits, err) == STATUS_OK)
        return STATUS_OK;
    return plan(layout, variant, geometry, precision, device, limits, err);
}
