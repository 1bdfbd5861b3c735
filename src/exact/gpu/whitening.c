/* The steps of whitening on a device, and the check on each. All is one job, within which a round
 * trip costs little, so the host works out whatever is a single number. */
#include "exact/gpu/tables.h"
#include "exact/whiten.h"

#include <math.h>
#include <string.h>

/* Of the largest that such a sum can be. Rounding has been seen to leave a twentieth of it. */
static const double SUM_TOLERANCE = 5e-14;

/* A launch whose groups report. Each of the two slots holds one until it is added up. */
typedef struct {
    size_t slot;
    uint32_t n_groups, stamp;
} Reporter;

/* As sample_invariants() in the kernels has them. */
typedef struct {
    double energy, ramp;
} Invariants;

static Reporter next_reporter(DeviceSeries *self, size_t slot, size_t count)
{
    return (Reporter){slot, striding_groups(count), ++self->stamp};
}

static Status read_reports(DeviceSeries *self, Reporter from, cl_event *arrival, Error *err)
{
    return kit_read(&self->kit, self->crossing->reports[from.slot], self->on_device.reports, 0,
                    from.n_groups * sizeof(GroupReport), arrival, err);
}

static Status add_up(GroupReport *total, DeviceSeries *self, Reporter from, Error *err)
{
    const GroupReport *reports = self->crossing->reports[from.slot];
    long double sums[COUNT_OF(total->sums)] = {0};
    *total = (GroupReport){0};
    for (const GroupReport *report = reports; report < reports + from.n_groups; report++) {
        if (report->stamp != from.stamp)
            return workshop_reject(self, "a work group did not report", err);
        total->read_checksum += report->read_checksum;
        total->written_checksum += report->written_checksum;
        sums[0] += report->sums[0], sums[1] += report->sums[1];
        sums[2] += report->sums[2], sums[3] += report->sums[3];
    }
    for (size_t s = 0; s < COUNT_OF(sums); s++)
        total->sums[s] = (double)sums[s];
    return STATUS_OK;
}

static Status await_total(GroupReport *total, DeviceSeries *self, Reporter from, Error *err)
{
    TRY(kit_await(&self->kit, &self->arrival, false, err));
    return add_up(total, self, from, err);
}

static bool is_near(double value, double expected, double largest)
{
    return fabs(value - expected) <= SUM_TOLERANCE * largest && isfinite(largest);
}

/* `gain` is the series over the normalised inverse transform of the bins. */
static Status check_transform(DeviceSeries *self, Invariants of_samples, Invariants of_bins,
                              double gain, Error *err)
{
    const double length = self->plan.length, energy = of_samples.energy;
    if (is_near(of_bins.energy / length * gain * gain, energy, energy) &&
        is_near(of_bins.ramp * gain, of_samples.ramp, length * sqrt(energy * length / 12)))
        return STATUS_OK;
    return workshop_reject(self, "a spectrum is not that of its series", err);
}

static void swap_buffers(DeviceSeries *self)
{
    cl_mem written = self->spare;
    self->spare = self->data;
    self->data = written;
}

/* From the input to `data`. The report is left to arrive. */
static Status enqueue_levelling(Reporter *reporter, DeviceSeries *self, Baseline baseline,
                                Error *err)
{
    const uint32_t length = self->plan.length, n_samples = self->plan.geometry.n_samples;
    *reporter = next_reporter(self, 0, length);
    TRY(workshop_launch(self, LEVEL_SERIES, reporter->n_groups, 1,
                        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter->stamp),
                                  BUFFER(self->data), UINT(length), BUFFER(self->input),
                                  ULONG(self->first_input), UINT(n_samples),
                                  UINT((uint32_t)baseline_end_samples(n_samples)),
                                  DOUBLE(baseline.start), DOUBLE(baseline.slope)),
                        err));
    return read_reports(self, *reporter, &self->arrival, err);
}

static Status enqueue_fft(DeviceSeries *self, Error *err)
{
    const uint32_t n_points = self->plan.length / 2;
    for (uint32_t span = 1, radix; span < n_points; span *= radix) {
        const uint32_t rest = n_points / span;
        radix = rest % 8 == 0 ? 8 : rest % 4 == 0 ? 4 : rest % 2 == 0 ? 2 : 3;
        TRY(workshop_launch(self, FFT_PASS, groups_of_items(n_points / radix), 1,
                            ARGUMENTS(BUFFER(self->spare), BUFFER(self->data),
                                      UINT(n_points / radix), UINT(radix), UINT(span),
                                      UINT(4 * (rest / radix)), BUFFER(self->on_device.fft_roots)),
                            err));
        swap_buffers(self);
    }
    return STATUS_OK;
}

static Status enqueue_pairing(DeviceSeries *self, bool is_backwards, Error *err)
{
    const uint32_t n_points = self->plan.length / 2;
    TRY(workshop_launch(self, PAIR_BINS, groups_of_items(n_points / 2 + 1), 1,
                        ARGUMENTS(BUFFER(self->spare), BUFFER(self->data), UINT(n_points),
                                  UINT(is_backwards), BUFFER(self->on_device.fft_roots)),
                        err));
    swap_buffers(self);
    return STATUS_OK;
}

/* Leaves the spectrum in `data`. */
static Status transform(Invariants *of_samples, DeviceSeries *self, Error *err)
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
        TRY(await_total(&raw, self, reporter, err));
        baseline = baseline_between(raw.sums[2], raw.sums[3], n_samples);
    }
    TRY(enqueue_levelling(&reporter, self, baseline, err));
    TRY(enqueue_fft(self, err));
    TRY(enqueue_pairing(self, false, err));
    TRY(await_total(&levelled, self, reporter, err));
    if (levelled.read_checksum != (is_uploaded ? self->input_checksum : raw.read_checksum))
        return workshop_reject(self, "the samples were altered", err);
    const double largest_end = sqrt((double)baseline_end_samples(n_samples)) *
                               (sqrt(raw.sums[0]) + sqrt(levelled.sums[0]));
    if (has_baseline &&
        !(is_near(levelled.sums[2], 0, largest_end) && is_near(levelled.sums[3], 0, largest_end)))
        return workshop_reject(self, "the baseline misses the series' ends", err);
    *of_samples = (Invariants){levelled.sums[0], levelled.sums[1]};
    self->negligible_power = NEGLIGIBLE_POWER_SHARE * of_samples->energy;
    return STATUS_OK;
}

static size_t table_offset(const DeviceSeries *self, const void *place)
{
    return (size_t)((const char *)place - (const char *)self->crossing_tables);
}

static Status write_tables(DeviceSeries *self, const void *from, const void *end, Error *err)
{
    const size_t offset = table_offset(self, from), size = table_offset(self, end) - offset;
    return size ? kit_write(&self->kit, self->on_device.tables, offset, from, size, err)
                : STATUS_OK;
}

static Status measure_curve(DeviceSeries *self, size_t round, Error *err)
{
    const Tables *tables = &self->tables;
    const size_t n_knots = self->curves[round].n_knots, size = 2 * n_knots * sizeof(DeviceKnot);
    tables_ask_for_levels(self, round);
    TRY(kit_write(&self->kit, self->on_device.knots, 0, self->crossing_knots, size, err));
    TRY(workshop_launch(self, MEASURE_KNOTS, n_knots, 2,
                        ARGUMENTS(BUFFER(self->on_device.knots), BUFFER(self->data),
                                  UINT(self->plan.length / 2 + 1), BUFFER(self->spare),
                                  DOUBLE(self->negligible_power), BUFFER(self->on_device.tables),
                                  UINT(round > 0 ? tables->n_pieces[0] : 0), DOUBLE(POWER_CUT),
                                  DOUBLE(mean_below_power_cut())),
                        err));
    TRY(kit_fetch(&self->kit, self->crossing_knots, self->on_device.knots, 0, size, err));
    if (!tables_take_levels(self, round))
        return workshop_reject(self, "two measurements of the noise differ", err);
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
    *reporter = next_reporter(self, stores, plan->length / 2 + 1);
    TRY(workshop_launch(
        self, SCALE_BINS, reporter->n_groups, 1,
        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter->stamp), BUFFER(self->data),
                  UINT(plan->length), UINT(stores), BUFFER(self->spare), UINT(plan->box),
                  DOUBLE(self->negligible_power), BUFFER(self->on_device.tables),
                  UINT(tables->n_pieces[0]), UINT(tables->n_pieces[1]), UINT(tables->n_zaps),
                  UINT(tables->n_noise), BUFFER(self->on_device.fft_roots)),
        err));
    TRY(read_spot(self, stores ? self->crossing->spot_after : self->crossing->spot_before, err));
    return read_reports(self, *reporter, stores ? &self->arrival : NULL, err);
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
    TRY(enqueue_pairing(self, true, err));
    TRY(enqueue_fft(self, err));
    TRY(CL(self->kit.session->cl, err, Flush, self->kit.session->queue));

    GroupReport first, second;
    TRY(await_total(&second, self, second_reporter, err));
    TRY(add_up(&first, self, first_reporter, err));
    TRY(check_transform(self, of_samples, (Invariants){second.sums[0], second.sums[1]}, 1, err));
    if (second.read_checksum != words_checksum(tables->pieces[0], table_offset(self, tables_end)))
        return workshop_reject(self, "a table was altered", err);
    if (first.written_checksum != second.written_checksum)
        return workshop_reject(self, "two scalings of the spectrum differ", err);
    if (!tables_bear_out_spot(self))
        return workshop_reject(self, "the host scales the spectrum otherwise", err);
    *of_bins = (Invariants){second.sums[2], second.sums[3]};
    return STATUS_OK;
}

/* From the first `length` values of `data` to `spare`. */
static Status finish(GroupReport *total, DeviceSeries *self, uint32_t length, double scale,
                     double mean, Error *err)
{
    const Reporter reporter = next_reporter(self, 0, length);
    TRY(workshop_launch(self, FINISH_SERIES, reporter.n_groups, 1,
                        ARGUMENTS(BUFFER(self->on_device.reports), UINT(reporter.stamp),
                                  BUFFER(self->spare), UINT(self->plan.geometry.n_samples),
                                  BUFFER(self->data), UINT(length), DOUBLE(scale), DOUBLE(mean)),
                        err));
    TRY(read_reports(self, reporter, &self->arrival, err));
    return await_total(total, self, reporter, err);
}

static Status whiten(void *argument, Error *err)
{
    DeviceSeries *self = argument;
    const ExactPlan *plan = &self->plan;
    const uint32_t n_samples = plan->geometry.n_samples;
    Invariants of_input, of_bins;
    TRY(transform(&of_input, self, err));
    TRY(flatten(&of_bins, self, of_input, err));
    const double scale = whitening_scale(&plan->geometry, plan->noise);
    GroupReport total;
    TRY(finish(&total, self, n_samples, scale, 0, err));
    TRY(finish(&total, self, plan->length, scale, total.sums[2] / n_samples, err));
    swap_buffers(self);
    TRY(check_transform(self, (Invariants){total.sums[0], total.sums[1]}, of_bins,
                        scale * plan->length, err));
    if (!is_near(total.sums[2], 0, sqrt(total.sums[0] * n_samples)))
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
