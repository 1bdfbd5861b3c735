#ifndef PERIASTRON_EXACT_GPU_DEVICE_SERIES_H
#define PERIASTRON_EXACT_GPU_DEVICE_SERIES_H

#include "exact/gpu/plan.h"
#include "exact/powers.h"
#include "opencl/kit.h"

/* A whitened series in double precision on a device, with all that it takes to make it and to sum
 * its bins. It holds one series after another. Every call has a deadline and checks its numbers,
 * as docs/whitening.md says; after a failure it can only be closed. */
typedef struct DeviceSeries DeviceSeries;

Status device_series_open(DeviceSeries **series, Session *session, const ExactPlan *plan,
                          Error *err);
void device_series_close(DeviceSeries *series); /* Accepts NULL. */

Kit *device_series_kit(DeviceSeries *series);
const ExactPlan *device_series_plan(const DeviceSeries *series);
/* Whether one of its own calls went wrong on the device. */
bool device_series_has_failed(const DeviceSeries *series);

typedef struct {
    const float *samples; /* On the host, or NULL and then: */
    cl_mem buffer;
    size_t first_sample;
    const SearchSettings *settings;
    const ZapSpans *zaps; /* As the plan had them. */
} WhiteningInput;

/* The twin of whiten_series(), but it also takes off the mean. *energy is the sum of the squares.
 */
Status device_series_whiten(DeviceSeries *series, double *energy, const WhiteningInput *input,
                            Error *err);

/* The twin of exact_requested_powers(). */
Status device_series_powers(DeviceSeries *series, const BinRequest *requests, size_t n_requests,
                            Error *err);

/* *samples comes from allocate_large(). */
Status device_series_download(DeviceSeries *series, double **samples, Error *err);

/* Where another stage keeps the samples times `scale`, as float16 or float32. */
typedef struct {
    cl_mem buffer;
    uint32_t first_value, value_bytes;
    double scale;
} NarrowCopy;

/* These two are for that stage's jobs, and only enqueue. The second adds to word number `place` of
 * `totals`, which must be 0, a checksum that holds only if both the series and its copy are sound.
 */
Status device_series_narrow(DeviceSeries *series, const NarrowCopy *copy, Error *err);
Status device_series_confirm(DeviceSeries *series, const NarrowCopy *copy, cl_mem totals,
                             uint32_t place, Error *err);
/* STATUS_WRONG_ANSWER unless that word came back as it should. */
Status device_series_check_total(DeviceSeries *series, uint32_t total, Error *err);

enum { N_EXACT_KERNELS = 12 };
typedef struct {
    const char *name;
    double seconds;
    size_t n_launches;
} KernelTime;

/* From now on each launch is awaited and timed. Gives N_EXACT_KERNELS running totals. */
const KernelTime *device_series_time_kernels(DeviceSeries *series);

#endif
