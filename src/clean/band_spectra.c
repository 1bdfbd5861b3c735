#include "clean/band_spectra.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "model/dispersion.h"

#include <fftw3.h>
#include <math.h>
#include <string.h>

/* That reaches at least 1.9 kHz, and resolves 0.03 Hz. */
static const double LONGEST_SAMPLE_S = 260e-6;
enum {
    LONGEST_SEGMENT = 1 << 18,
    LARGEST_FACTOR = 64,
    BINS_IN_A_TASK = 1 << 13,
    N_SUMS = MAX_LINE_BANDS + 3
};

static BandSpectra shape_for(uint64_t n_samples, double sample_time_s)
{
    BandSpectra self = {.factor = 1, .n_bins = 1};
    while (self.factor < LARGEST_FACTOR && 2 * self.factor * sample_time_s <= LONGEST_SAMPLE_S)
        self.factor *= 2;
    const uint64_t n_sums = (n_samples - 1) / self.factor + 1;
    self.segment_length = (size_t)((n_sums - 1) / ((n_sums - 1) / LONGEST_SEGMENT + 1) + 1);
    while (2 * self.n_bins < self.segment_length)
        self.n_bins *= 2;
    self.bin_hz = 0.5 / ((double)self.n_bins * self.factor * sample_time_s);
    self.oversampling = 2 * (double)self.n_bins / (double)self.segment_length;
    return self;
}

/* With room for the last bin, and aligned alike. */
static size_t row_length(const BandSpectra *self)
{
    return (2 * self->n_bins / 16 + 1) * 16;
}

uint64_t band_spectra_bytes(uint64_t n_samples, double sample_time_s)
{
    const BandSpectra shape = shape_for(n_samples, sample_time_s);
    /* Two more rows are for FFTW's tables. */
    return ((MAX_LINE_BANDS + 2) * row_length(&shape) + N_SUMS * shape.n_bins) * sizeof(float);
}

static void set_lags(BandSpectra *self, const Observation *observation)
{
    double mean_s = 0;
    for (size_t b = 0; b < self->n_bands; b++) {
        const size_t first = b * observation->n_channels / self->n_bands;
        const size_t end = (b + 1) * observation->n_channels / self->n_bands;
        for (size_t c = first; c < end; c++)
            self->lags_s[b] +=
                dispersion_delay_s(1, observation->channel_mhz[c], observation->channel_mhz[0]) /
                (double)(end - first);
        mean_s += self->lags_s[b] / (double)self->n_bands;
    }
    for (size_t b = 0; b < self->n_bands; b++)
        self->lags_s[b] -= mean_s;
}

Status band_spectra_init(BandSpectra *self, const Observation *observation, Error *err)
{
    *self = shape_for(observation->n_samples, observation->sample_time_s);
    self->n_bands = MIN(observation->n_channels, MAX_LINE_BANDS);
    set_lags(self, observation);
    const size_t n_samples = self->n_bands * row_length(self);
    if (!(self->segment = allocate_large(n_samples + N_SUMS * self->n_bins, sizeof(float), err)))
        return STATUS_NO_MEMORY;
    self->total = self->segment + n_samples;
    self->tilt = self->total + self->n_bins;
    self->dispersion = self->tilt + self->n_bins;
    for (size_t b = 0; b < self->n_bands; b++)
        self->bands[b] = self->dispersion + (b + 1) * self->n_bins;
    memset(self->total, 0, N_SUMS * self->n_bins * sizeof(float));
    fftwf_make_planner_thread_safe();
    self->plan = fftwf_plan_dft_r2c_1d((int)(2 * self->n_bins), self->segment,
                                       (fftwf_complex *)self->segment, FFTW_ESTIMATE);
    return self->plan ? STATUS_OK
                      : fail(err, STATUS_OTHER, "FFTW cannot plan for %zu bins", self->n_bins);
}

static void transform_band(void *context, size_t band, unsigned worker)
{
    (void)worker;
    const BandSpectra *self = context;
    float *row = self->segment + band * row_length(self);
    memset(row + self->n_filled, 0, (2 * self->n_bins - self->n_filled) * sizeof *row);
    fftwf_execute_dft_r2c(self->plan, row, (fftwf_complex *)row);
    for (size_t k = 0; k < self->n_bins; k++)
        self->bands[band][k] += row[2 * k] * row[2 * k] + row[2 * k + 1] * row[2 * k + 1];
}

static void combine_bands(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const BandSpectra *self = context;
    const size_t stride = row_length(self);
    for (size_t k = task * BINS_IN_A_TASK; k < MIN((task + 1) * BINS_IN_A_TASK, self->n_bins);
         k++) {
        float sum[2] = {0}, tilt[2] = {0};
        for (size_t b = 0; b < self->n_bands; b++) {
            for (size_t part = 0; part < 2; part++) {
                const float value = self->segment[b * stride + 2 * k + part];
                sum[part] += value;
                tilt[part] += (float)self->lags_s[b] * value;
            }
        }
        self->total[k] += sum[0] * sum[0] + sum[1] * sum[1];
        self->tilt[k] += tilt[0] * tilt[0] + tilt[1] * tilt[1];
        self->dispersion[k] += sum[1] * tilt[0] - sum[0] * tilt[1];
    }
}

void band_spectra_finish(BandSpectra *self, const Caller *caller)
{
    if (self->n_filled == 0)
        return;
    parallel_for(caller, self->n_bands, transform_band, self);
    parallel_for(caller, (self->n_bins - 1) / BINS_IN_A_TASK + 1, combine_bands, self);
    self->n_filled = 0;
    self->n_segments++;
}

void band_spectra_add(BandSpectra *self, const int32_t *sums, size_t count, const Caller *caller)
{
    for (size_t done = 0, n_now; done < count; done += n_now) {
        n_now = MIN(count - done, self->segment_length - self->n_filled);
        for (size_t b = 0; b < self->n_bands; b++) {
            float *row = self->segment + b * row_length(self) + self->n_filled;
            for (size_t t = 0; t < n_now; t++)
                row[t] = (float)sums[b * count + done + t];
        }
        self->n_filled += n_now;
        if (self->n_filled == self->segment_length)
            band_spectra_finish(self, caller);
    }
}

void band_spectra_free(BandSpectra *self)
{
    if (self->plan)
        fftwf_destroy_plan(self->plan);
    free_large(self->segment);
    *self = (BandSpectra){0};
}
