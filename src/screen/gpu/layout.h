#ifndef PERIASTRON_SCREEN_GPU_LAYOUT_H
#define PERIASTRON_SCREEN_GPU_LAYOUT_H

#include "screen/engine.h"
#include "screen/gpu/records.h"
#include "screen/gpu/variant.h"

enum { MAX_LAUNCH_TEMPLATES = 16 };

/* What crosses between host and device for one batch. */
typedef struct {
    DeviceItem items[MAX_BATCH_ITEMS];
    DeviceTally tally;
    DeviceHit hits[HIT_CAPACITY];
    KeplerPath paths[MAX_BATCH_ITEMS]; /* Only for eccentric templates. */
} Transfer;

/* The shape of a search on a device. Each template of a launch has a part of two work buffers.
 * The first holds its resampled series and then its powers; the second, the FFT's intermediate and
 * then the cells. */
typedef struct {
    const Variant *variant;
    Precision precision;
    Geometry geometry;
    size_t value_bytes;
    uint32_t guest_first; /* Where a second series lies behind the engine's own; 0 for no room. */

    /* Our FFT takes M * 2^stretch points as n_rows rows, of which n_filled_rows hold data.
     * n_rows = n_residues * 32 * 2^log2_depth. */
    uint32_t stretch, n_rows, n_filled_rows, n_residues, log2_depth;
    uint32_t
        n_early_wraps; /* 0 unless the series is so long that it is wrapped in a pass of its own. */
    uint32_t n_library_points;

    uint32_t n_resample_groups, n_screen_groups;
    uint32_t n_cells, n_checked_cells;    /* Written, and read by the screen. */
    uint32_t first_stride, second_stride; /* In values. */

    uint32_t launch_templates;
    uint64_t total_bytes;
    /* The part of that which is set aside for clFFT, and what the limits would let it have. */
    uint64_t library_bytes, most_library_bytes;
} Layout;

typedef struct {
    uint64_t memory_limit_bytes; /* 0 for none. */
    uint32_t most_launch_templates;
    uint64_t held_bytes; /* By other stages. */
    bool takes_guests;   /* See gpu_engine_take_guest(). */
} LayoutLimits;

/* Plans against the limits and the device's own. Makes no OpenCL call. STATUS_DEVICE if the variant
 * cannot take the device or the length; STATUS_DEVICE_MEMORY if even one template does not fit. */
Status layout_plan(Layout *layout, const Variant *variant, const Geometry *geometry,
                   Precision precision, const Device *device, const LayoutLimits *limits,
                   Error *err);

size_t layout_series_bytes(const Layout *layout);

#endif
