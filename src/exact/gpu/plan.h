#ifndef PERIASTRON_EXACT_GPU_PLAN_H
#define PERIASTRON_EXACT_GPU_PLAN_H

#include "exact/gpu/records.h"
#include "exact/zap.h"
#include "model/redness.h"
#include "opencl/device.h"

enum {
    MAX_DEVICE_BOX = SORTED_POWERS - EXACT_GROUP_SIZE,
    MAX_REPORTS = 1024, /* From one launch. */
    MAX_LAUNCH_TASKS = 512,
    /* Every sum is made twice, the second time in blocks that start this much earlier. */
    SECOND_SHIFT = 4001,
};

/* The shape of whitening and of the finalists' sums on a device. */
typedef struct {
    Geometry geometry;
    NoiseEstimate noise;
    uint32_t box;              /* 0 for the smooth curve. */
    uint32_t length;           /* Of the transform. */
    bool uploads;              /* The samples come from the host. */
    uint32_t most_direct_bins; /* Of one template. More are quicker through an FFT. */
    uint32_t n_blocks, n_launch_tasks;
    size_t most_knots, table_bytes, work_bytes;
    uint64_t total_bytes;
} ExactPlan;

/* Whether any device could take such a series. */
bool exact_plan_is_usual(const Geometry *geometry, const SearchSettings *settings, bool uploads);

/* For a usual series. Makes no OpenCL call. */
ExactPlan exact_plan_make(const Geometry *geometry, const SearchSettings *settings,
                          const ZapSpans *zaps, bool uploads);

/* Whether the device can run it, if it has the memory to spare. */
bool exact_plan_suits(const ExactPlan *plan, const Device *device);

/* Whether what was opened for `plan` can do the work of `wanted`. */
bool exact_plan_covers(const ExactPlan *plan, const ExactPlan *wanted);

#endif
