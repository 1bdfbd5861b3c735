/* The whitened series for others: narrowed on the device, or whole on the host. */
#include "base/memory.h"
#include "exact/gpu/workshop.h"

#include <string.h>

static Status launch_narrowing(DeviceSeries *self, const NarrowCopy *copy, bool stores,
                               cl_mem totals, uint32_t place, Error *err)
{
    const uint32_t n_samples = self->plan.geometry.n_samples;
    const Status status = workshop_launch(
        self, NARROW_SERIES, striding_groups(n_samples), 1,
        ARGUMENTS(BUFFER(self->on_device.samples), UINT(n_samples), DOUBLE(copy->scale),
                  BUFFER(copy->buffer), UINT(copy->first_value), UINT(copy->value_bytes),
                  UINT(stores), BUFFER(totals), UINT(place)),
        err);
    /* The job may be another stage's, which is not to blame unless its memory is short. */
    self->has_failed |= status == STATUS_DEVICE;
    return status;
}

Status device_series_narrow(DeviceSeries *series, const NarrowCopy *copy, Error *err)
{
    return launch_narrowing(series, copy, true, series->on_device.checksum, 0, err);
}

Status device_series_confirm(DeviceSeries *series, const NarrowCopy *copy, cl_mem totals,
                             uint32_t place, Error *err)
{
    return launch_narrowing(series, copy, false, totals, place, err);
}

Status device_series_check_total(DeviceSeries *series, uint32_t total, Error *err)
{
    return total == series->checksum ? STATUS_OK
                                     : workshop_reject(series, "the series was altered", err);
}

static Status fetch_samples(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    const uint32_t n_samples = self->plan.geometry.n_samples;
    if (!(self->downloaded = allocate_large(n_samples, sizeof(double), err)))
        return STATUS_NO_MEMORY;
    TRY(kit_fetch(&self->kit, self->downloaded, self->on_device.samples, 0,
                  n_samples * sizeof(double), err));
    uint32_t checksum = 0;
    for (uint32_t i = 0; i < n_samples; i++) {
        uint32_t halves[2];
        memcpy(halves, &self->downloaded[i], sizeof halves);
        checksum += DOUBLE_CHECKSUM(halves[0], halves[1], i);
    }
    return device_series_check_total(self, checksum, err);
}

Status device_series_download(DeviceSeries *series, double **samples, Error *err)
{
    TRY(workshop_run(series, fetch_samples, err));
    *samples = series->downloaded;
    series->downloaded = NULL;
    return STATUS_OK;
}
