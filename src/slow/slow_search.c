#include "slow/slow_search.h"

#include "base/memory.h"
#include "slow/pulse_fit.h"
#include "slow/turns.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_erf.h>
#include <math.h>

enum { FEWEST_SAMPLES = 64, MAX_ROUNDS = 12, MOST_TRAINS = 64, MOST_PARTS_CUT = 4 };

/* Past an hour or so, the work is held to this by coarser profiles and samples. */
enum { AFFORDED_BINS = 600000000, FEWEST_AFFORDED_BINS = 32, MOST_SAMPLES = 1 << 22 };

/* The finest bins last from half of this to all of it. */
static const double LONGEST_BIN_S = 5.5e-3;

/* Fitting finds a higher S/N in noise than the screen's grid does. bench/part_slow.py checks this.
 */
static const double TRIALS_PER_BIN = 25;

/* The screen sees at least the first share of nearly any pulsar's S/N. If all its peaks have the
 * second of what is needed, something bright has crowded others out. */
static const double SCREEN_SHARE = 0.75, CROWDED_SHARE = 0.9;

/* Subtracting their mean leaves much of pulses that vary, so up to this width they are cut out. */
static const double WIDEST_CUT_TURNS = 0.2, LEAST_UNCUT_SHARE = 0.4;
/* After a cut, pulsars up to this spin are listed too, from this S/N on. */
static const double HIGHEST_HIDDEN_HZ = 12, HIDDEN_SNR = 15;
/* A fainter train has no sidebands that matter when cuts chop it. */
static const double CHOPPED_SNR = 10;

/* From this S/N on, a pulsar may have raised the level that was taken for the noise's. */
static const double BRIGHT_SNR = 20;

/* A remnant has less than this share of its train's S/N. */
static const double REMNANT_SHARE = 0.5, MOST_REMNANT_HARMONIC = 16.5;

typedef struct {
    SlowList *list;
    const Series *series;
    double highest_hidden_hz;
    WhiteSeries white;
    FfaRange range;
    double least_snr;
    double kept_share;                      /* Of the noise's power, by all that was taken out. */
    double uncut_share;                     /* Of the samples. */
    bool had_bright_one, must_screen_again; /* In this round. */
    PulseGuess trains[MOST_TRAINS];         /* The first that were taken out. */
    size_t n_trains;
} Search;

uint32_t slow_search_factor(uint64_t n_samples, double sample_time_s, double smearing_s)
{
    uint32_t factor = 1;
    while (2 * factor * sample_time_s <= fmax(LONGEST_BIN_S, smearing_s / 2) ||
           n_samples / factor > MOST_SAMPLES)
        factor *= 2;
    return factor;
}

void slow_search_downsample(Series *series, double smearing_s)
{
    for (uint32_t factor = slow_search_factor(series->n_samples, series->sample_time_s, smearing_s);
         factor > 1; factor /= 2) {
        series->n_samples /= 2;
        series->sample_time_s *= 2;
        for (size_t i = 0; i < series->n_samples; i++)
            series->samples[i] = series->samples[2 * i] / 2 + series->samples[2 * i + 1] / 2;
    }
}

static FfaRange range_for(uint32_t n_samples, double sample_time_s, double highest_hz)
{
    FfaRange range = {n_samples, sample_time_s,
                      1 / (fmin(highest_hz, SLOW_HIGHEST_HZ) * sample_time_s),
                      n_samples / SLOW_FEWEST_TURNS, MAX_FFA_BINS};
    while (range.most_bins > FEWEST_AFFORDED_BINS && ffa_count_bins(&range) > AFFORDED_BINS)
        range.most_bins -= range.most_bins / 8;
    return range;
}

double slow_search_trials(uint32_t n_samples, double sample_time_s, double highest_hz)
{
    const FfaRange range = range_for(n_samples, sample_time_s, highest_hz);
    if (n_samples < FEWEST_SAMPLES || !(range.shortest_period < range.longest_period))
        return 0;
    return TRIALS_PER_BIN * ffa_count_bins(&range);
}

static double significance_of(double snr)
{
    return (log(2) - gsl_sf_log_erfc(snr / sqrt(2))) / log(10);
}

static Status add_pulsar(const Search *self, const PulseGuess *pulse, double snr, Error *err)
{
    SlowList *list = self->list;
    SlowPulsar *pulsars =
        grow_array(list->pulsars, &list->capacity, list->count + 1, sizeof *pulsars, err);
    if (!pulsars)
        return STATUS_NO_MEMORY;
    list->pulsars = pulsars;
    SlowPulsar *pulsar = &pulsars[list->count++];
    *pulsar = (SlowPulsar){1 / (pulse->period * self->range.sample_time_s),
                           pulse->width / pulse->period,
                           snr,
                           significance_of(white_series_sure_snr(&self->white, snr, pulse->width)),
                           (uint32_t)pulse_harmonic_count(pulse),
                           .n_powers = (uint32_t)fmin(pulse->period / 2, SLOW_KEPT_HARMONICS)};
    for (uint32_t k = 0; k < pulsar->n_powers; k++)
        pulsar->powers[k] =
            powf(cabsf(white_series_amplitude(&self->white, (k + 1) / pulse->period)), 2) / 2;
    return STATUS_OK;
}

/* What is left of a train whose pulses vary or drift lines up at its first harmonics and, in pulses
 * no wider than its own, at any multiple of its period. */
static bool is_remnant_of(const PulseGuess *peak, const PulseGuess *train, uint32_t n_samples)
{
    const double longer = fmax(peak->period, train->period);
    const double drift =
        fabs(remainder(longer, fmin(peak->period, train->period))) * n_samples / longer;
    const bool may_be = peak->period > train->period
                            ? peak->width < 2 * train->width
                            : train->period < MOST_REMNANT_HARMONIC * peak->period;
    return may_be && peak->snr < REMNANT_SHARE * train->snr &&
           drift < 1.5 * (peak->width + fmin(train->width, 2 * peak->width));
}

static bool is_remnant(const Search *self, const PulseGuess *peak)
{
    for (size_t i = 0; i < self->n_trains; i++)
        if (is_remnant_of(peak, &self->trains[i], self->white.n_samples))
            return true;
    return false;
}

static Status subtract(Search *self, const PulseGuess *train, Error *err)
{
    TRY(pulse_subtract(train, &self->white, err));
    self->kept_share *= 1 - train->period / self->white.n_samples;
    return white_series_transform(&self->white, err);
}

static Status whiten_anew(Search *self, Error *err)
{
    self->kept_share = self->uncut_share;
    self->must_screen_again = true;
    TRY(white_series_remake(&self->white, self->series, self->trains, self->n_trains, err));
    for (size_t i = 0; i < self->n_trains; i++)
        TRY(subtract(self, &self->trains[i], err));
    return STATUS_OK;
}

/* Pulses that vary are taken for red noise, and whitening smears them beyond any cut. So they are
 * cut from the series as it was, which is then whitened anew. */
static Status cut_out(Search *self, PulseGuess part, Error *err)
{
    WhiteSeries *white = &self->white;
    const double share = 2 * PULSE_REACH_WIDTHS * part.width / part.period;
    for (int n_parts = 0;
         n_parts < MOST_PARTS_CUT && self->uncut_share * (1 - share) > LEAST_UNCUT_SHARE;
         n_parts++) {
        turns_mark(white->is_cut, &part, white);
        self->uncut_share = white_series_uncut_share(white);
        TRY(whiten_anew(self, err));
        if (!turns_move_to_varying(&part, white))
            break;
    }
    return STATUS_OK;
}

/* The Fourier search still has the pulses that were cut, and they hide what is not much faster. */
static bool is_wanted(const Search *self, const PulseGuess *spin, double snr)
{
    return spin->period >= 0.99 * self->range.shortest_period ||
           (self->uncut_share < 1 && snr > HIDDEN_SNR &&
            spin->period * self->range.sample_time_s * self->highest_hidden_hz >= 1);
}

/* Whatever proves to be real is taken out of the series, be it a slow pulsar, a fast one or a
 * burst, so that none of its relatives passes and it hides nothing. */
static Status judge_peak(Search *self, PulseGuess peak, bool *was_real, Error *err)
{
    WhiteSeries *white = &self->white;
    TurnFacts turns;
    TRY(turns_examine(&turns, &peak, white, err));
    const double snr = fmin(peak.snr * turns.steady_share, pulse_snr_without_lines(&peak, white));
    if (!(snr > 0 && white_series_sure_snr(white, snr, peak.width) >= self->least_snr)) {
        *was_real = turns_blank(&peak, turns.burst_limit, white);
        return *was_real ? white_series_transform(white, err) : STATUS_OK;
    }
    *was_real = true;
    PulseGuess spin = peak;
    spin.period *= turns.alternates ? 2 : 1;
    if (is_remnant(self, &spin))
        return subtract(self, &spin, err);
    if (is_wanted(self, &spin, snr)) {
        TRY(add_pulsar(self, &spin, snr, err));
        self->had_bright_one |= snr > BRIGHT_SNR;
    }
    TRY(subtract(self, &spin, err));
    if (self->n_trains == MOST_TRAINS)
        return STATUS_OK;
    self->trains[self->n_trains++] = spin;
    const double uncut_share = self->uncut_share;
    if (turns.varies && peak.width < WIDEST_CUT_TURNS * peak.period)
        TRY(cut_out(self, peak, err));
    const bool is_chopped =
        uncut_share < 1 && self->uncut_share == uncut_share && snr > CHOPPED_SNR;
    return is_chopped ? whiten_anew(self, err) : STATUS_OK;
}

static void fit_peaks(PulseGuess *fits, const FfaPeaks *found, const Search *self)
{
    for (size_t i = 0; i < found->count; i++) {
        if (fits[i].snr >= self->least_snr) {
            fits[i] = found->peaks[i];
            pulse_fit(&fits[i], &self->white, &self->range);
        }
    }
}

/* Always the strongest next, so that a pulsar comes before its relatives. For the same reason a
 * crowded list is left at its foot, below which the screen has named none. */
static Status judge_peaks(Search *self, const FfaPeaks *found, bool *is_cut_short, Error *err)
{
    PulseGuess fits[MAX_FFA_PEAKS] = {{0}};
    for (size_t i = 0; i < found->count; i++)
        fits[i].snr = INFINITY;
    fit_peaks(fits, found, self);
    const double foot_snr = found->count == MAX_FFA_PEAKS ? found->peaks[MAX_FFA_PEAKS - 1].snr : 0;
    for (bool has_changed = false;;) {
        PulseGuess *best = fits;
        for (size_t i = 1; i < found->count; i++)
            best = fits[i].snr > best->snr ? &fits[i] : best;
        *is_cut_short = has_changed && foot_snr > CROWDED_SHARE * self->least_snr;
        if (best->snr < self->least_snr || (*is_cut_short && SCREEN_SHARE * best->snr < foot_snr))
            return STATUS_OK;
        bool was_real;
        TRY(judge_peak(self, *best, &was_real, err));
        best->snr = 0;
        has_changed |= was_real;
        if (self->must_screen_again)
            return STATUS_OK;
        if (was_real)
            fit_peaks(fits, found, self);
    }
}

static Status search_in_rounds(Search *self, const Caller *caller, Error *err)
{
    bool may_hide_more = true;
    for (size_t round = 0; round < MAX_ROUNDS + self->n_trains && may_hide_more; round++) {
        TRY(report_progress(caller, SLOW_STAGE, 0, err));
        FfaPeaks found;
        TRY(ffa_screen(&found, self->white.samples, &self->range, SCREEN_SHARE * self->least_snr,
                       caller, err));
        self->had_bright_one = self->must_screen_again = false;
        TRY(judge_peaks(self, &found, &may_hide_more, err));
        may_hide_more |= self->had_bright_one || self->must_screen_again;
        if (self->had_bright_one && !self->must_screen_again)
            TRY(white_series_remeasure(&self->white, self->kept_share, err));
    }
    return STATUS_OK;
}

Status slow_search(SlowList *list, const Series *series, double highest_hz, double n_trials,
                   const ZapList *zaps, const Caller *caller, Error *err)
{
    if (slow_search_trials(series->n_samples, series->sample_time_s, highest_hz) == 0)
        return STATUS_OK;
    Search self = {list,
                   series,
                   fmin(highest_hz, HIGHEST_HIDDEN_HZ),
                   .range = range_for(series->n_samples, series->sample_time_s, highest_hz),
                   .least_snr = gsl_cdf_ugaussian_Qinv(1 / n_trials),
                   .kept_share = 1,
                   .uncut_share = 1};
    Status status = white_series_make(&self.white, series, zaps, err);
    if (status == STATUS_OK)
        status = search_in_rounds(&self, caller, err);
    white_series_free(&self.white);
    return status;
}
