#include "exact/gpu/transform.h"

#include <math.h>

static const double SUM_TOLERANCE = 5e-14;

static void swap_buffers(DeviceSeries *self)
{
    cl_mem written = self->spare;
    self->spare = self->data;
    self->data = written;
}

static Status enqueue_passes(DeviceSeries *self, uint32_t n_points, cl_mem roots, Error *err)
{
    for (uint32_t span = 1, radix; span < n_points; span *= radix) {
        const uint32_t rest = n_points / span;
        radix = rest % 8 == 0 ? 8 : rest % 4 == 0 ? 4 : rest % 2 == 0 ? 2 : 3;
        TRY(workshop_launch(self, FFT_PASS, groups_of_items(n_points / radix), 1,
                            ARGUMENTS(BUFFER(self->spare), BUFFER(self->data),
                                      UINT(n_points / radix), UINT(radix), UINT(span),
                                      UINT(4 * (rest / radix)), BUFFER(roots)),
                            err));
        swap_buffers(self);
    }
    return STATUS_OK;
}

static Status enqueue_pairing(DeviceSeries *self, uint32_t n_points, cl_mem roots,
                              bool is_backwards, Error *err)
{
    TRY(workshop_launch(self, PAIR_BINS, groups_of_items(n_points / 2 + 1), 1,
                        ARGUMENTS(BUFFER(self->spare), BUFFER(self->data), UINT(n_points),
                                  UINT(is_backwards), BUFFER(roots)),
                        err));
    swap_buffers(self);
    return STATUS_OK;
}

Status transform_forward(DeviceSeries *series, uint32_t length, cl_mem roots, Error *err)
{
    TRY(enqueue_passes(series, length / 2, roots, err));
    return enqueue_pairing(series, length / 2, roots, false, err);
}

Status transform_backward(DeviceSeries *series, uint32_t length, cl_mem roots, Error *err)
{
    TRY(enqueue_pairing(series, length / 2, roots, true, err));
    return enqueue_passes(series, length / 2, roots, err);
}

bool sum_is_near(double sum, double expected, double largest)
{
    return fabs(sum - expected) <= SUM_TOLERANCE * largest && isfinite(largest);
}

Status transform_check(DeviceSeries *series, uint32_t length, Invariants of_samples,
                       Invariants of_bins, double gain, Error *err)
{
    const double energy = of_samples.energy;
    if (sum_is_near(of_bins.energy / length * gain * gain, energy, energy) &&
        sum_is_near(of_bins.ramp * gain, of_samples.ramp, length * sqrt(energy * length / 12)))
        return STATUS_OK;
    return workshop_reject(series, "a spectrum is not that of its series", err);
}

Reporter reporter_next(DeviceSeries *series, size_t slot, size_t count)
{
    return (Reporter){slot, striding_groups(count), ++series->stamp};
}

Status reporter_read(DeviceSeries *series, Reporter from, bool is_awaited, Error *err)
{
    return kit_read(&series->kit, series->crossing->reports[from.slot], series->on_device.reports,
                    0, from.n_groups * sizeof(GroupReport), is_awaited ? &series->arrival : NULL,
                    err);
}

Status reporter_add_up(GroupReport *total, DeviceSeries *series, Reporter from, Error *err)
{
    const GroupReport *reports = series->crossing->reports[from.slot];
    long double sums[COUNT_OF(total->sums)] = {0};
    *total = (GroupReport){0};
    for (const GroupReport *report = reports; report < reports + from.n_groups; report++) {
        if (report->stamp != from.stamp)
            return workshop_reject(series, "a work group did not report", err);
        total->read_checksum += report->read_checksum;
        total->written_checksum += report->written_checksum;
        sums[0] += report->sums[0], sums[1] += report->sums[1];
        sums[2] += report->sums[2], sums[3] += report->sums[3];
    }
    for (size_t s = 0; s < COUNT_OF(sums); s++)
        total->sums[s] = (double)sums[s];
    return STATUS_OK;
}

Status reporter_await(GroupReport *total, DeviceSeries *series, Reporter from, Error *err)
{
    TRY(kit_await(&series->kit, &series->arrival, false, err));
    return reporter_add_up(total, series, from, err);
}
