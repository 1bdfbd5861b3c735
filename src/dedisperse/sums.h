#ifndef PERIASTRON_DEDISPERSE_SUMS_H
#define PERIASTRON_DEDISPERSE_SUMS_H

#include "clean/window.h"
#include "dedisperse/subband_plan.h"

/* The sums of the subband method, on the CPU and on a device, which give the same bits. Delays
 * refer to the highest channel, and channels that have run out count as zero. */

/* Neighbouring trials of one plan, a row for each. Every row starts with the same sample. */
typedef struct {
    const SubbandPlan *plan;
    size_t first_trial, n_trials;
    uint64_t first_sample;
    size_t stride; /* How many samples a row has room for. */
} TrialRows;

/* The part's own samples, as the series count them. */
static inline uint64_t part_first_output(const Part *part, const SubbandPlan *plan)
{
    return part->first / plan->factor;
}

static inline size_t part_output_count(const Part *part, const SubbandPlan *plan)
{
    return part->count / plan->factor;
}

/* Fills those samples of the rows. */
Status cpu_sums_fill(float *const *samples, const TrialRows *rows, const Part *part,
                     const Caller *caller, Error *err);
uint64_t cpu_sums_bytes(const SubbandPlan *plan, unsigned n_threads);

/* On a device, rows either stay in its buffers, or pass through it to the host. */
typedef struct GpuSums GpuSums;

enum { MAX_SERIES_BUFFERS = 16 };

/* In samples. */
typedef struct {
    size_t kept[MAX_SERIES_BUFFERS]; /* In each buffer, up to the first 0. */
    size_t in_transit; /* At least a part's; or 0. They take room on the device and on the host. */
} GpuSumsRoom;

/* Rows that lie one after the other in a buffer. */
typedef struct {
    TrialRows rows;
    size_t buffer, offset;
} KeptRows;

/* Besides the rows. */
uint64_t gpu_sums_bytes(size_t n_channels);

/* After a failure, *sums is NULL or to be closed. */
Status gpu_sums_open(GpuSums **sums, const Window *window, const GpuSumsRoom *room, Error *err);
Kit *gpu_sums_kit(GpuSums *self);
cl_mem gpu_sums_buffer(const GpuSums *self, size_t buffer);

/* Each of the rest gives STATUS_WRONG_ANSWER if a check fails. */

Status gpu_sums_keep(GpuSums *self, const KeptRows *kept, const Part *part, Error *err);
/* As cpu_sums_fill(). */
Status gpu_sums_fill(GpuSums *self, float *const *samples, const TrialRows *rows, const Part *part,
                     const Caller *caller, Error *err);

/* Between sweeps: every sample of the beam must have gone into every trial once. */
Status gpu_sums_check_sweep(const GpuSums *self, Error *err);
/* The rows must hold all that was kept since the keeping was begun. */
void gpu_sums_begin_keeping(GpuSums *self);
Status gpu_sums_check_kept(GpuSums *self, const KeptRows *kept, size_t count, Error *err);

/* Accepts NULL. */
void gpu_sums_close(GpuSums *self);

#endif
