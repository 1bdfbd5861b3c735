#ifndef PERIASTRON_EXACT_GPU_TRANSFORM_H
#define PERIASTRON_EXACT_GPU_TRANSFORM_H

#include "exact/gpu/workshop.h"

/* The FFT in double precision, and the sums that vouch for it. All of this is for jobs. */

/* Turns `length` real points in `data` into their bins there, with roots of order 2 * length. */
Status transform_forward(DeviceSeries *series, uint32_t length, cl_mem roots, Error *err);
/* Unnormalised, and it leaves the odd points negated. */
Status transform_backward(DeviceSeries *series, uint32_t length, cl_mem roots, Error *err);

/* As sample_invariants() and bin_invariants() in the kernels have them. */
typedef struct {
    double energy, ramp;
} Invariants;

/* `gain` is the series over the normalised inverse transform of the bins. */
Status transform_check(DeviceSeries *series, uint32_t length, Invariants of_samples,
                       Invariants of_bins, double gain, Error *err);

/* But for rounding, given the largest that such a sum can be. */
bool sum_is_near(double sum, double expected, double largest);

/* A launch whose groups report. A slot of the crossing holds them until they are added up. */
typedef struct {
    size_t slot;
    uint32_t n_groups, stamp;
} Reporter;

/* For a kernel that strides through `count` items. */
Reporter reporter_next(DeviceSeries *series, size_t slot, size_t count);
/* Only enqueues. With `is_awaited`, the series' arrival is that of these reports. */
Status reporter_read(DeviceSeries *series, Reporter from, bool is_awaited, Error *err);
Status reporter_add_up(GroupReport *total, DeviceSeries *series, Reporter from, Error *err);
/* Awaits the arrival first. */
Status reporter_await(GroupReport *total, DeviceSeries *series, Reporter from, Error *err);

#endif
