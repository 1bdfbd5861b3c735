#include "clean/lines.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "formats/zap_file.h"
#include "model/robust.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double DM_SIGMAS = 3;
/* A chance peak costs little, since it must also pass a test. */
static const double TOTAL_PEAK_CHANCE = 1e-5, BAND_PEAK_CHANCE = 1e-8;
/* A line reaches as far as it adds this share to the noise. */
static const double WING_EXCESS = 1;
/* Beyond this rms phase, in radians, the measure no longer grows with the DM. */
static const double WIDEST_PHASE_SPREAD = 0.7;
/* Of the amplitude that the subbands would add up to in step. */
static const double LEAST_COHERENCE = 0.8;
/* A narrow line stands out this far in one subband, and has under this share of that power in all
 * but a few. */
static const double NARROW_SIGMAS = 30, NARROW_SHARE = 0.02;
enum { MOST_NARROW_BANDS = 3, FEWEST_BANDS_TO_COMPARE = 8 };
enum { WING_BINS = 4, SHORTEST_BLOCK = 64, LONGEST_BLOCK = 2048, MOST_BLOCKS = 128 };
enum { TOTAL = MAX_LINE_BANDS, TILT, N_SPECTRA };

typedef struct {
    const BandSpectra *spectra;
    size_t n_blocks, starts[MOST_BLOCKS + 1];
    /* The mean power of noise in a bin, over all segments. */
    double noise[N_SPECTRA][MOST_BLOCKS];
    double median_share; /* Of the mean. */
    double total_threshold, band_threshold;
} Finder;

/* NULL for a subband that there is not. */
static const float *powers_of(const Finder *self, size_t spectrum)
{
    const BandSpectra *spectra = self->spectra;
    return spectrum == TOTAL  ? spectra->total
           : spectrum == TILT ? spectra->tilt
                              : spectra->bands[spectrum];
}

static void measure_noise(void *context, size_t spectrum, unsigned worker)
{
    (void)worker;
    Finder *self = context;
    const float *powers = powers_of(self, spectrum);
    float values[LONGEST_BLOCK];
    for (size_t block = 0; powers && block < self->n_blocks; block++) {
        const size_t end = self->starts[block + 1];
        /* A short last block borrows from the one before. */
        const size_t first = MIN(self->starts[block], end - MIN(end, SHORTEST_BLOCK));
        memcpy(values, powers + first, (end - first) * sizeof *values);
        self->noise[spectrum][block] = median_of(values, end - first) / self->median_share;
    }
}

static size_t block_of(const Finder *self, size_t bin)
{
    size_t block = 0;
    while (self->starts[block + 1] <= bin)
        block++;
    return block;
}

/* What a stretch of one spectrum holds. */
typedef struct {
    double excess, sigma, noise;
} Stretch;

static Stretch stretch_of(const Finder *self, size_t spectrum, size_t first, size_t end)
{
    const BandSpectra *spectra = self->spectra;
    const double noise = self->noise[spectrum][block_of(self, (first + end) / 2)];
    double sum = 0;
    for (size_t k = first; k < end; k++)
        sum += powers_of(self, spectrum)[k] - noise;
    const double n_bins = (double)(end - first);
    return (Stretch){
        sum, noise * sqrt(n_bins * spectra->oversampling / (double)spectra->n_segments), noise};
}

static bool is_narrow(const Finder *self, size_t first, size_t end)
{
    double sigmas[MAX_LINE_BANDS];
    size_t n_live = 0;
    for (size_t b = 0; b < self->spectra->n_bands; b++) {
        const Stretch band = stretch_of(self, b, first, end);
        if (band.noise > 0)
            sigmas[n_live++] = band.excess / band.sigma;
    }
    if (n_live < FEWEST_BANDS_TO_COMPARE)
        return false;
    gsl_sort(sigmas, 1, n_live);
    const double most = sigmas[n_live - 1];
    return most > NARROW_SIGMAS && sigmas[n_live - 1 - MOST_NARROW_BANDS] < NARROW_SHARE * most + 2;
}

/* A small DM turns each subband's phase in proportion to its lag, and a large one spoils their sum.
 */
static bool is_undispersed(const Finder *self, size_t first, size_t end)
{
    const BandSpectra *spectra = self->spectra;
    const Stretch total = stretch_of(self, TOTAL, first, end),
                  tilt = stretch_of(self, TILT, first, end);
    double in_step = 0, weight = 0, mean_s = 0, mean_square_s2 = 0, dispersion = 0;
    for (size_t b = 0; b < spectra->n_bands; b++) {
        const Stretch band = stretch_of(self, b, first, end);
        const double amplitude = sqrt(fmax(band.excess, 0));
        in_step += sqrt(fmax(band.excess - 3 * band.sigma, 0));
        weight += amplitude;
        mean_s += amplitude * spectra->lags_s[b];
        mean_square_s2 += amplitude * spectra->lags_s[b] * spectra->lags_s[b];
    }
    if (weight == 0 || !(sqrt(fmax(total.excess, 0)) > LEAST_COHERENCE * in_step))
        return false;
    for (size_t k = first; k < end; k++)
        dispersion += spectra->dispersion[k];
    const double n_bins = (double)(end - first), hz = (double)first * spectra->bin_hz;
    const double spread_s2 = mean_square_s2 / weight - pow(mean_s / weight, 2);
    const double variance =
        ((total.excess + n_bins * total.noise) * tilt.noise + fmax(tilt.excess, 0) * total.noise) *
        spectra->oversampling / (2 * (double)spectra->n_segments);
    const double most_rad_per_s =
        fmin(NEAREST_PULSAR_DM * 2 * PI * hz, WIDEST_PHASE_SPREAD / sqrt(spread_s2));
    return fabs(dispersion) + DM_SIGMAS * sqrt(variance) <
           most_rad_per_s * spread_s2 * total.excess;
}

static bool is_wing(const Finder *self, size_t spectrum, size_t first)
{
    const Stretch wing = stretch_of(self, spectrum, first, first + WING_BINS);
    return wing.excess > WING_EXCESS * WING_BINS * wing.noise;
}

/* The spectrum in which a bin stands highest over the noise. */
static size_t strongest_at(double *power, const Finder *self, size_t bin, size_t block)
{
    size_t best = TOTAL;
    *power =
        self->noise[TOTAL][block] > 0 ? self->spectra->total[bin] / self->noise[TOTAL][block] : 0;
    for (size_t b = 0; b < self->spectra->n_bands; b++) {
        if (self->spectra->bands[b][bin] > *power * self->noise[b][block] &&
            self->noise[b][block] > 0) {
            *power = self->spectra->bands[b][bin] / self->noise[b][block];
            best = b;
        }
    }
    return best;
}

static void sketch(Lines *lines, const Finder *self, const float *powers)
{
    const BandSpectra *spectra = self->spectra;
    const ZapRange *range = lines->ranges.ranges;
    const double growth = pow((double)spectra->n_bins, 1.0 / (SKETCH_POINTS - 1));
    double next_bin = 0;
    for (size_t k = 1, n_passed = 0; k < spectra->n_bins; k++) {
        const double hz = (double)k * spectra->bin_hz;
        if ((double)k >= next_bin) {
            next_bin = (double)k * growth;
            lines->hz[lines->n_points++] = hz;
        }
        while (n_passed < lines->ranges.count && range[n_passed].high_hz < hz)
            n_passed++;
        const bool is_listed = n_passed < lines->ranges.count && range[n_passed].low_hz <= hz;
        const size_t point = lines->n_points - 1;
        lines->power_db[point] = MAX(lines->power_db[point], powers[k]);
        lines->power_left_db[point] = MAX(lines->power_left_db[point], is_listed ? 0 : powers[k]);
    }
    for (size_t point = 0; point < lines->n_points; point++) {
        lines->power_db[point] = 10 * log10(fmax(lines->power_db[point], 1));
        lines->power_left_db[point] = 10 * log10(fmax(lines->power_left_db[point], 1));
    }
}

static Status list_bins(Lines *lines, const Finder *self, size_t first, size_t end, Error *err)
{
    const BandSpectra *spectra = self->spectra;
    LineBin *bins = grow_array(lines->bins, &lines->bins_capacity, lines->n_bins + end - first,
                               sizeof *bins, err);
    if (!bins)
        return STATUS_NO_MEMORY;
    lines->bins = bins;
    for (size_t k = first; k < end; k++) {
        const Stretch bin = stretch_of(self, TOTAL, k, k + 1);
        if (bin.excess > 0 && bin.noise > 0)
            bins[lines->n_bins++] = (LineBin){
                (double)k * spectra->bin_hz,
                2 * bin.excess / bin.noise * (double)spectra->n_segments / spectra->oversampling};
    }
    return STATUS_OK;
}

static Status judge_peaks(Lines *lines, ZapDraft *draft, const Finder *self, const float *powers,
                          Error *err)
{
    const BandSpectra *spectra = self->spectra;
    for (size_t k = 1, block = 0, earliest = 1; k < spectra->n_bins; k++) {
        block = k < self->starts[block + 1] ? block : block_of(self, k);
        if (powers[k] < self->band_threshold &&
            !(spectra->total[k] > self->total_threshold * self->noise[TOTAL][block]))
            continue;
        double unused;
        const size_t spectrum = strongest_at(&unused, self, k, block);
        size_t first = k, end = k + 1;
        while (first >= earliest + WING_BINS && is_wing(self, spectrum, first - WING_BINS))
            first--;
        while (end + WING_BINS <= spectra->n_bins && is_wing(self, spectrum, end))
            end++;
        const bool narrow = is_narrow(self, first, end);
        if (narrow || is_undispersed(self, first, end)) {
            const ZapRange range = {((double)first - 1) * spectra->bin_hz,
                                    (double)end * spectra->bin_hz};
            TRY(zap_draft_add(draft, range, err));
            TRY(list_bins(lines, self, first, end, err));
            lines->n_narrow += narrow;
            lines->width_hz += range.high_hz - range.low_hz;
        }
        earliest = end + 1;
        k = end;
    }
    return STATUS_OK;
}

Status lines_find(Lines *lines, const BandSpectra *spectra, const Caller *caller, Error *err)
{
    *lines = (Lines){.bin_hz = spectra->bin_hz};
    /* The noise of one bin is a sum of so many exponentials. */
    const double n = (double)spectra->n_segments;
    Finder self = {spectra, .median_share = (n - 1.0 / 3 + 0.026 / n) / n,
                   .total_threshold = gsl_cdf_gamma_Qinv(TOTAL_PEAK_CHANCE, n, 1 / n),
                   .band_threshold = gsl_cdf_gamma_Qinv(BAND_PEAK_CHANCE, n, 1 / n)};
    for (size_t bin = 0; bin < spectra->n_bins; self.starts[++self.n_blocks] = bin)
        bin = MIN(bin + MIN(MAX(bin / 2, SHORTEST_BLOCK), LONGEST_BLOCK), spectra->n_bins);
    parallel_for(caller, N_SPECTRA, measure_noise, &self);
    float *powers = allocate(spectra->n_bins, sizeof *powers, err);
    if (!powers)
        return STATUS_NO_MEMORY;
    for (size_t block = 0; block < self.n_blocks; block++) {
        for (size_t k = self.starts[block]; k < self.starts[block + 1]; k++) {
            double power;
            (void)strongest_at(&power, &self, k, block);
            powers[k] = (float)power;
        }
    }
    ZapDraft draft = {0};
    const Status status = judge_peaks(lines, &draft, &self, powers, err);
    lines->ranges = draft.list;
    sketch(lines, &self, powers);
    free(powers);
    return status;
}

void lines_free(Lines *lines)
{
    free(lines->ranges.ranges);
    free(lines->bins);
}
