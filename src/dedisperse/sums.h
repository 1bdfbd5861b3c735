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

/* The rows of a device lie one after the other in one buffer. */
typedef struct GpuSums GpuSums;

/* Besides the rows. */
uint64_t gpu_sums_bytes(size_t n_channels);

/* With room for n_values samples, and as many on the host if they are to be fetched. After a
 * failure, *sums is NULL or to be closed. */
Status gpu_sums_open(GpuSums **sums, const Window *window, size_t n_values, bool for_fetching,
                     Error *err);
Kit *gpu_sums_kit(GpuSums *self);
cl_mem gpu_sums_buffer(const GpuSums *self);

Status gpu_sums_fill(GpuSums *self, const TrialRows *rows, const Part *part, Error *err);
/* Brings the rows to the host, where they stay until the next call. */
Status gpu_sums_fetch(const float **samples, GpuSums *self, const TrialRows *rows, Error *err);

/* Each check gives STATUS_WRONG_ANSWER if it fails. Between sweeps: every sample of the beam must
 * have gone into every trial once. */
Status gpu_sums_check_sweep(const GpuSums *self, Error *err);
/* The first `count` samples of the rows must be all that was stored since the rows were begun. */
void gpu_sums_begin_rows(GpuSums *self);
Status gpu_sums_check_rows(GpuSums *self, const TrialRows *rows, size_t count, Error *err);

/* Accepts NULL. */
void gpu_sums_close(GpuSums *self);

#endif
