/* The steps of whitening on a device, and the check on each. All is one job, within which a round
 * trip costs little, so the host works out whatever is a single number. */
#include "exact/gpu/tables.h"
#include "exact/gpu/transform.h"
#include "exact/whiten.h"

#include <math.h>
#include <string.h>

/* From the input to `data`. The report is left to arrive. */
static Status enqueue_levelling(Reporter *reporter, DeviceSeries *self, Baseline baseline,
                                Error *err)
{
    const uint32_t length = self->plan.length, n_samples = self->plan.geometry.n_samples;
    *reporter = reporter_next(self, 0, length);
    TRY(workshop_launch(self, LEVEL_SERIES, reporter->n_groups, 1,
                        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter->stamp),
                                  BUFFER(self->data), UINT(length), BUFFER(self->input),
                                  ULONG(self->first_input), UINT(n_samples),
                                  UINT((uint32_t)baseline_end_samples(n_samples)),
                                  DOUBLE(baseline.start), DOUBLE(baseline.slope)),
                        err));
    return reporter_read(self, *reporter, true, err);
}

/* Leaves the spectrum in `data`. */
static Status make_spectrum(Invariants *of_samples, DeviceSeries *self, Error *err)
{
    const uint32_t n_samples = self->plan.geometry.n_samples;
    const bool has_baseline = self->plan.noise == NOISE_SMOOTH_CURVE;
    const bool is_uploaded = !self->input;
    if (is_uploaded) {
        self->input = self->spare;
        TRY(kit_write(&self->kit, self->input, 0, self->crossing_samples, n_samples * sizeof(float),
                      err));
    }
    Reporter reporter;
    GroupReport raw = {0}, levelled;
    Baseline baseline = {0};
    if (has_baseline) {
        TRY(enqueue_levelling(&reporter, self, baseline, err));
        TRY(reporter_await(&raw, self, reporter, err));
        baseline = baseline_between(raw.sums[2], raw.sums[3], n_samples);
    }
    TRY(enqueue_levelling(&reporter, self, baseline, err));
    TRY(transform_forward(self, self->plan.length, self->on_device.fft_roots, err));
    TRY(reporter_await(&levelled, self, reporter, err));
    if (levelled.read_checksum != (is_uploaded ? self->input_checksum : raw.read_checksum))
        return workshop_reject(self, "the samples were altered", err);
    const double largest_end = sqrt((double)baseline_end_samples(n_samples)) *
                               (sqrt(raw.sums[0]) + sqrt(levelled.sums[0]));
    if (has_baseline && !(sum_is_near(levelled.sums[2], 0, largest_end) &&
                          sum_is_near(levelled.sums[3], 0, largest_end)))
        return workshop_reject(self, "the baseline misses the series' ends", err);
    *of_samples = (Invariants){levelled.sums[0], levelled.sums[1]};
    self->negligible_power = NEGLIGIBLE_POWER_SHARE * of_samples->energy;
    return STATUS_OK;
}

static size_t table_offset(const DeviceSeries *self, const void *place)
{
    return (size_t)((const char *)place - (const char *)self->tables.pieces[0]);
}

static Status write_tables(DeviceSeries *self, const void *from, const void *end, Error *err)
{
    const size_t offset = table_offset(self, from), size = table_offset(self, end) - offset;
    if (size == 0)
        return STATUS_OK;
    const void *crossing = memcpy((char *)self->crossing_tables + offset, from, size);
    return kit_write(&self->kit, self->on_device.tables, offset, crossing, size, err);
}

static Status enqueue_measuring(DeviceSeries *self, size_t round, bool is_second, Error *err)
{
    const size_t n_knots = self->curves[round].n_knots;
    const size_t first = tables_first_knot(self, round) + is_second * n_knots;
    TRY(workshop_launch(self, MEASURE_KNOTS, n_knots, 1,
                        ARGUMENTS(BUFFER(self->on_device.knots), UINT((uint32_t)first),
                                  BUFFER(self->data), BUFFER(self->spare),
                                  DOUBLE(self->negligible_power), BUFFER(self->on_device.tables),
                                  UINT(round > 0 ? self->tables.n_pieces[0] : 0), DOUBLE(POWER_CUT),
                                  DOUBLE(mean_below_power_cut())),
                        err));
    return kit_read(&self->kit, self->crossing_knots + first, self->on_device.knots,
                    first * sizeof(DeviceKnot), n_knots * sizeof(DeviceKnot),
                    is_second ? NULL : &self->arrival, err);
}

/* The second measurement runs while the host makes the curve from the first. */
static Status measure_curve(DeviceSeries *self, size_t round, Error *err)
{
    const Tables *tables = &self->tables;
    const size_t first = tables_first_knot(self, round);
    tables_ask_for_levels(self, round);
    TRY(kit_write(&self->kit, self->on_device.knots, first * sizeof(DeviceKnot),
                  self->crossing_knots + first,
                  2 * self->curves[round].n_knots * sizeof(DeviceKnot), err));
    TRY(enqueue_measuring(self, round, false, err));
    TRY(enqueue_measuring(self, round, true, err));
    TRY(kit_await(&self->kit, &self->arrival, false, err));
    if (!tables_take_levels(self, round))
        return workshop_reject(self, "the noise was not measured", err);
    return round > 0 ? STATUS_OK : write_tables(self, tables->pieces[0], tables->pieces[1], err);
}

static Status enqueue_medians(DeviceSeries *self, uint32_t shift, Error *err)
{
    const Geometry *geometry = &self->plan.geometry;
    const uint32_t box = self->plan.box, n_medians = geometry->n_bins - 2 * geometry->edge;
    return workshop_launch(self, RUNNING_MEDIANS,
                           (n_medians + shift - 1) / (SORTED_POWERS - box + 1) + 1, 1,
                           ARGUMENTS(BUFFER(self->spare), UINT(n_medians), BUFFER(self->data),
                                     UINT(geometry->n_bins), UINT(box), UINT(shift)),
                           err);
}

static Status read_spot(DeviceSeries *self, Amplitude *bins, Error *err)
{
    return kit_read(&self->kit, bins, self->data, self->spot.first_bin * sizeof *bins,
                    self->spot.n_bins * sizeof *bins, NULL, err);
}

/* Done twice, medians included. The first time only reports. */
static Status enqueue_scaling(Reporter *reporter, DeviceSeries *self, bool stores, Error *err)
{
    enum { SECOND_MEDIANS_SHIFT = 131 };
    const ExactPlan *plan = &self->plan;
    const Tables *tables = &self->tables;
    if (plan->box > 0)
        TRY(enqueue_medians(self, stores ? SECOND_MEDIANS_SHIFT : 0, err));
    *reporter = reporter_next(self, stores, plan->length / 2 + 1);
    TRY(workshop_launch(
        self, SCALE_BINS, reporter->n_groups, 1,
        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter->stamp), BUFFER(self->data),
                  UINT(plan->length), UINT(stores), BUFFER(self->spare), UINT(plan->box),
                  DOUBLE(self->negligible_power), BUFFER(self->on_device.tables),
                  UINT(tables->n_pieces[0]), UINT(tables->n_pieces[1]), UINT(tables->n_zaps),
                  UINT(tables->n_noise), BUFFER(self->on_device.fft_roots)),
        err));
    TRY(read_spot(self, stores ? self->crossing->spot_after : self->crossing->spot_before, err));
    return reporter_read(self, *reporter, stores, err);
}

/* Scales the spectrum and transforms it back. The host checks the one while the device does the
 * other. */
static Status flatten(Invariants *of_bins, DeviceSeries *self, Invariants of_samples, Error *err)
{
    const Tables *tables = &self->tables;
    const void *tables_end = tables->noise + tables->n_noise;
    for (size_t round = 0; round < COUNT_OF(self->curves) && tables->n_pieces[0] > 0; round++)
        TRY(measure_curve(self, round, err));
    TRY(write_tables(self, tables->pieces[1], tables_end, err));
    Reporter first_reporter, second_reporter;
    TRY(enqueue_scaling(&first_reporter, self, false, err));
    TRY(enqueue_scaling(&second_reporter, self, true, err));
    TRY(transform_backward(self, self->plan.length, self->on_device.fft_roots, err));
    TRY(CL(self->kit.session->cl, err, Flush, self->kit.session->queue));

    GroupReport first, second;
    TRY(reporter_await(&second, self, second_reporter, err));
    TRY(reporter_add_up(&first, self, first_reporter, err));
    TRY(transform_check(self, self->plan.length, of_samples,
                        (Invariants){second.sums[0], second.sums[1]}, 1, err));
    if (second.read_checksum != words_checksum(tables->pieces[0], table_offset(self, tables_end)))
        return workshop_reject(self, "a table was altered", err);
    if (!tables_levels_repeat(self))
        return workshop_reject(self, "two measurements of the noise differ", err);
    if (first.written_checksum != second.written_checksum)
        return workshop_reject(self, "two scalings of the spectrum differ", err);
    if (!tables_bear_out_spot(self))
        return workshop_reject(self, "the host scales the spectrum otherwise", err);
    *of_bins = (Invariants){second.sums[2], second.sums[3]};
    return STATUS_OK;
}

/* From the first `length` values of `data` to the samples' own buffer. */
static Status finish(GroupReport *total, DeviceSeries *self, uint32_t length, double scale,
                     double mean, Error *err)
{
    const Reporter reporter = reporter_next(self, 0, length);
    TRY(workshop_launch(self, FINISH_SERIES, reporter.n_groups, 1,
                        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter.stamp),
                                  BUFFER(self->on_device.samples),
                                  UINT(self->plan.geometry.n_samples), BUFFER(self->data),
                                  UINT(length), DOUBLE(scale), DOUBLE(mean)),
                        err));
    TRY(reporter_read(self, reporter, true, err));
    return reporter_await(total, self, reporter, err);
}

static Status whiten(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    const ExactPlan *plan = &self->plan;
    const uint32_t n_samples = plan->geometry.n_samples;
    Invariants of_input = {0}, of_bins = {0};
    TRY(make_spectrum(&of_input, self, err));
    TRY(flatten(&of_bins, self, of_input, err));
    const double scale = whitening_scale(&plan->geometry, plan->noise);
    GroupReport total;
    TRY(finish(&total, self, n_samples, scale, 0, err));
    TRY(finish(&total, self, plan->length, scale, total.sums[2] / n_samples, err));
    TRY(transform_check(self, self->plan.length, (Invariants){total.sums[0], total.sums[1]},
                        of_bins, scale * plan->length, err));
    if (!sum_is_near(total.sums[2], 0, sqrt(total.sums[0] * n_samples)))
        return workshop_reject(self, "the series keeps a mean", err);
    self->energy = total.sums[3];
    self->checksum = total.written_checksum;
    return STATUS_OK;
}

Status device_series_whiten(DeviceSeries *series, double *energy, const WhiteningInput *input,
                            Error *err)
{
    series->input = input->samples ? NULL : input->buffer;
    series->first_input = input->samples ? 0 : input->first_sample;
    if (input->samples) {
        const size_t size = series->plan.geometry.n_samples * sizeof(float);
        memcpy(series->crossing_samples, input->samples, size);
        series->input_checksum = words_checksum(input->samples, size);
    }
    TRY(tables_begin(series, input, err));
    TRY(workshop_run(series, whiten, err));
    *energy = series->energy;
    return STATUS_OK;
}
