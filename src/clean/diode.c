#include "clean/diode.h"

#include "base/memory.h"
#include "model/robust.h"

#include <gsl/gsl_sort_float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The glance takes runs of spectra from all over the observation, and a small share of it. */
enum { RUN = 16, MOST_RUNS = 64, FEWEST_RUNS = 16, GLANCE = RUN * MOST_RUNS, LEAST_SKIPPED = 32 };
enum { FEWEST_CHANNELS = 8, FEWEST_SWITCHES = 4, LANES = 8 };
/* A spectrum this near to a level is taken to be at it. The levels must lie twice as far apart. */
static const double SETTLED_SIGMAS = 4;
/* Of the time, at either level; and of that, between the two. */
static const double LEAST_DUTY = 0.03, MOST_IN_TRANSIT = 0.25;
/* A dropout is quieter than the data by more, and the top of a pulse rougher. */
static const double GREATEST_SIGMA_RATIO = 1.6;
static const double LEAST_SHARE_OF_A_HALF = 0.15;
/* A pulsar switches the lower half of the band later: by more than chance, and than so many
 * samples. */
static const double LAG_SIGMAS = 4, LEAST_LAG = 0.02;

typedef struct {
    Diode *diode;
    Reader *reader;
    float *spectra; /* Room for a glance. */
    size_t count;
    double *sums[2], n_summed[2]; /* Of the spectra at the lower level, and at the higher. */
    /* The upper half of the band and the lower, by the glance: its sum when off, and its step. */
    double half_off[2], half_step[2];
} Finder;

static double weighted_sum(const Diode *diode, const float *spectrum, size_t first, size_t end)
{
    double lanes[LANES] = {0}, sum = 0;
    for (; first + LANES <= end; first += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += (double)diode->weights[first + lane] * spectrum[first + lane];
    for (; first < end; first++)
        sum += (double)diode->weights[first] * spectrum[first];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* About 0 while it is off, and 1 while it is on. */
static double state_of(const Diode *diode, const float *spectrum)
{
    return weighted_sum(diode, spectrum, 0, diode->n_channels) - diode->off;
}

/* The runs are uneven, so that no period hides between them. */
static Status glance(Finder *self, size_t n_runs, Error *err)
{
    const double golden_ratio = 0.6180339887498949;
    const uint64_t stride = reader_observation(self->reader)->n_samples / n_runs;
    for (size_t run = 0; run < n_runs; run++) {
        const double place = fmod((double)(run * run) * golden_ratio, 1) * (double)(stride - RUN);
        TRY(reader_peek(self->reader, run * stride + (uint64_t)place, RUN,
                        self->spectra + run * RUN * self->diode->n_channels, err));
    }
    self->count = n_runs * RUN;
    return STATUS_OK;
}

/* By the steps between neighbouring spectra, of which switches are few. */
static void weigh_channels(const Finder *self, const CleanOptions *options)
{
    const size_t n_channels = self->diode->n_channels;
    const double *mhz = reader_observation(self->reader)->channel_mhz;
    float *weights = self->diode->weights;
    for (size_t t = 0; t < self->count; t++) {
        const float *spectrum = self->spectra + t * n_channels;
        for (size_t c = 0; t % RUN > 0 && c < n_channels; c++)
            weights[c] += fabsf(spectrum[c] - (spectrum - n_channels)[c]);
    }
    for (size_t c = 0; c < n_channels; c++)
        weights[c] =
            isnormal(weights[c]) && !frequency_is_ignored(options, mhz[c]) ? 1 / weights[c] : 0;
}

/* Whether the glance's sums keep to two levels. If so, scales the weights to them. */
static bool find_levels(const Finder *self)
{
    Diode *diode = self->diode;
    const size_t count = self->count, fewest = (size_t)ceil(LEAST_DUTY * (double)count);
    const double origin = state_of(diode, self->spectra);
    float sums[GLANCE], sorted[GLANCE];
    for (size_t t = 0; t < count; t++) {
        sums[t] = (float)(state_of(diode, self->spectra + t * diode->n_channels) - origin);
        if (!isfinite(sums[t]))
            return false;
    }
    memcpy(sorted, sums, count * sizeof *sums);
    gsl_sort_float(sorted, 1, count);
    const float middle = sorted[fewest] / 2 + sorted[count - 1 - fewest] / 2;
    size_t n_off = 0, n_switches = 0, n_in_transit = 0;
    for (size_t t = 0; t < count; t++) {
        n_off += sums[t] < middle;
        n_switches += t > 0 && (sums[t] < middle) != (sums[t - 1] < middle);
    }
    if (n_switches < FEWEST_SWITCHES)
        return false;
    const RobustSpread off = robust_spread(sorted, n_off),
                       on = robust_spread(sorted + n_off, count - n_off);
    const double sigma = fmaxf(off.sigma, on.sigma), reach = SETTLED_SIGMAS * sigma;
    const double step = (double)on.centre - off.centre;
    for (size_t t = 0; t < count; t++)
        n_in_transit += sums[t] > off.centre + reach && sums[t] < on.centre - reach;
    if (!(step > 2 * reach && sigma < GREATEST_SIGMA_RATIO * fminf(off.sigma, on.sigma)) ||
        (double)n_in_transit > MOST_IN_TRANSIT * (double)MIN(n_off, count - n_off))
        return false;
    for (size_t c = 0; c < diode->n_channels; c++)
        diode->weights[c] = (float)(diode->weights[c] / step);
    diode->off = (origin + off.centre) / step;
    diode->sigma = sigma / step;
    return true;
}

static void add_if_settled(Finder *self, const float *spectrum, double state)
{
    const bool is_on = state > 0.5;
    if (!(fabs(state - is_on) < SETTLED_SIGMAS * self->diode->sigma))
        return;
    for (size_t c = 0; c < self->diode->n_channels; c++)
        self->sums[is_on][c] += spectrum[c];
    self->n_summed[is_on]++;
}

static double mean_at(const Finder *self, bool is_on, size_t channel)
{
    return self->sums[is_on][channel] / fmax(self->n_summed[is_on], 1);
}

/* Whether both halves of the band switch. Leaves the sums empty. */
static bool measure_halves(Finder *self)
{
    const Diode *diode = self->diode;
    const size_t n_channels = diode->n_channels;
    for (size_t t = 0; t < self->count; t++) {
        const float *spectrum = self->spectra + t * n_channels;
        add_if_settled(self, spectrum, state_of(diode, spectrum));
    }
    for (size_t c = 0; c < n_channels; c++) {
        const double off = mean_at(self, false, c), on = mean_at(self, true, c);
        self->half_off[c >= n_channels / 2] += diode->weights[c] * off;
        self->half_step[c >= n_channels / 2] += diode->weights[c] * (on - off);
        self->sums[0][c] = self->sums[1][c] = 0;
    }
    self->n_summed[0] = self->n_summed[1] = 0;
    return fmin(self->half_step[0], self->half_step[1]) > LEAST_SHARE_OF_A_HALF;
}

/* How far the upper half of the band is ahead of the lower, in the two spectra about each switch.
 */
typedef struct {
    bool is_on;
    double latest, total, n_switches;
} Lead;

static void follow_spectrum(Finder *self, Lead *lead, const float *spectrum, bool is_first)
{
    const Diode *diode = self->diode;
    const size_t n_upper = diode->n_channels / 2;
    const double upper = weighted_sum(diode, spectrum, 0, n_upper),
                 lower = weighted_sum(diode, spectrum, n_upper, diode->n_channels);
    const double state = upper + lower - diode->off;
    const double ahead = (upper - self->half_off[0]) / self->half_step[0] -
                         (lower - self->half_off[1]) / self->half_step[1];
    const bool is_on = state > 0.5;
    if (is_on != lead->is_on && !is_first) {
        lead->total += (is_on ? 1 : -1) * fmax(fmin(lead->latest + ahead, 2), -2);
        lead->n_switches++;
    }
    lead->is_on = is_on;
    lead->latest = ahead;
    add_if_settled(self, spectrum, state);
}

static Status measure_all(bool *is_dispersed, Finder *self, const Caller *caller, Error *err)
{
    const uint64_t n_samples = reader_observation(self->reader)->n_samples;
    Lead lead = {0};
    for (uint64_t first = 0; first < n_samples; first += GLANCE) {
        const size_t count = (size_t)MIN(n_samples - first, GLANCE);
        TRY(report_progress(caller, "Measuring a switched signal",
                            (double)first / (double)n_samples, err));
        TRY(reader_read(self->reader, first, count, self->spectra, err));
        for (size_t t = 0; t < count; t++)
            follow_spectrum(self, &lead, self->spectra + t * self->diode->n_channels,
                            first + t == 0);
    }
    const double noise = self->diode->sigma * hypot(1 / self->half_step[0], 1 / self->half_step[1]);
    *is_dispersed =
        lead.total > LAG_SIGMAS * noise * sqrt(lead.n_switches) + LEAST_LAG * lead.n_switches;
    return STATUS_OK;
}

static Status find(bool *is_found, Finder *self, size_t n_runs, const CleanOptions *options,
                   const Caller *caller, Error *err)
{
    TRY(glance(self, n_runs, err));
    weigh_channels(self, options);
    if (!find_levels(self) || !measure_halves(self))
        return STATUS_OK;
    bool is_dispersed;
    TRY(measure_all(&is_dispersed, self, caller, err));
    if (is_dispersed)
        return STATUS_OK;
    for (size_t c = 0; c < self->diode->n_channels; c++)
        self->diode->heights[c] = (float)(mean_at(self, true, c) - mean_at(self, false, c));
    log_line(caller, LOG_INFO,
             "subtracting a switched signal, such as a noise diode, that is on for %.0f%% of the "
             "time and %.0f sigma high in the sum of the channels",
             100 * self->n_summed[1] / (self->n_summed[0] + self->n_summed[1]),
             1 / self->diode->sigma);
    *is_found = true;
    return STATUS_OK;
}

Status diode_find(Diode *diode, Reader *reader, const CleanOptions *options, const Caller *caller,
                  Error *err)
{
    const Observation *observation = reader_observation(reader);
    const size_t n_channels = observation->n_channels;
    const size_t n_runs = (size_t)MIN(observation->n_samples / RUN / LEAST_SKIPPED, MOST_RUNS);
    *diode = (Diode){0};
    if (options->no_mask || options->cleans_as_1_0 || n_channels < FEWEST_CHANNELS ||
        n_runs < FEWEST_RUNS)
        return STATUS_OK;
    *diode = (Diode){n_channels, allocate(n_channels, sizeof(float), err),
                     .heights = allocate(n_channels, sizeof(float), err)};
    Finder self = {diode, reader, allocate_large(n_channels, GLANCE * sizeof(float), err),
                   .sums = {allocate(n_channels, sizeof(double), err),
                            allocate(n_channels, sizeof(double), err)}};
    bool is_found = false;
    const Status status =
        diode->weights && diode->heights && self.spectra && self.sums[0] && self.sums[1]
            ? find(&is_found, &self, n_runs, options, caller, err)
            : STATUS_NO_MEMORY;
    free_large(self.spectra);
    free(self.sums[0]);
    free(self.sums[1]);
    if (!is_found)
        diode_free(diode);
    return status;
}

/* Only a spectrum in which it switches loses a part of its own sum, and so of a pulse. */
void diode_subtract(const Diode *diode, float *spectra, size_t count, uint32_t n_averaged)
{
    const double reach = SETTLED_SIGMAS * diode->sigma / sqrt(n_averaged);
    for (size_t t = 0; diode->n_channels > 0 && t < count; t++) {
        float *spectrum = spectra + t * diode->n_channels;
        const double state = state_of(diode, spectrum);
        const float share = state > 1 - reach ? 1 : state > reach ? (float)state : 0;
        for (size_t c = 0; share > 0 && c < diode->n_channels; c++)
            spectrum[c] -= share * diode->heights[c];
    }
}

void diode_free(Diode *diode)
{
    free(diode->weights);
    free(diode->heights);
    *diode = (Diode){0};
}
