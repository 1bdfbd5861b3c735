#include "slow/turns.h"

#include "base/memory.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With more strong pulses than this, it may be a pulsar that is often off. */
enum { MOST_BURSTS = 3, FEWEST_PULSES = 3, FEW_TURNS = 6 };

/* Noise gives a pulse this strong less than once in a series. */
static const double CLEAR_BURST_SNR = 4;

/* In sigmas: how far a burst stands above the usual pulse, and how far odd and even ones differ. */
static const double BURST_EXCESS = 4, ALTERNATION = 4;

/* Noise hardly gives this in one try. */
static const double SINGLY_SEEN_SNR = 4.5;

/* The variance of single pulses over that between them. */
static const double VARYING = 1.2;

static double first_peak(const PulseGuess *pulse)
{
    return pulse->peak - floor(pulse->peak / pulse->period) * pulse->period;
}

static size_t count_turns(const PulseGuess *pulse, const WhiteSeries *white)
{
    return (size_t)ceil((white->n_samples - first_peak(pulse)) / pulse->period);
}

typedef struct {
    double peak;
    size_t first, end;
} Stretch;

static Stretch stretch_of(const PulseGuess *pulse, double turn, const WhiteSeries *white)
{
    const double peak = first_peak(pulse) + turn * pulse->period;
    const double reach = PULSE_REACH_WIDTHS * pulse->width + 1;
    return (Stretch){peak, (size_t)fmin(fmax(ceil(peak - reach), 0), white->n_samples),
                     (size_t)fmin(fmax(ceil(peak + reach), 0), white->n_samples)};
}

static double snr_of(Stretch stretch, double width, const WhiteSeries *white)
{
    double sum = 0, norm = 0;
    for (size_t i = stretch.first; i < stretch.end; i++) {
        const double widths = ((double)i - stretch.peak) / width,
                     weight = exp2(-4 * widths * widths);
        sum += weight * white->samples[i];
        norm += weight * weight;
    }
    return norm > 0 ? sum / sqrt(norm) : 0;
}

/* Of the S/N at other phases: more than 1 if other pulsars are in the series. */
static double variance_between(const PulseGuess *pulse, size_t n_turns, const WhiteSeries *white)
{
    enum { N_PHASES = 4 };
    static const double phases[N_PHASES] = {0.27, 0.39, 0.61, 0.73};
    double sum = 0;
    for (size_t turn = 0; turn < n_turns; turn++)
        for (size_t p = 0; p < N_PHASES; p++)
            sum += pow(
                snr_of(stretch_of(pulse, (double)turn + phases[p], white), pulse->width, white), 2);
    return fmax(sum / (double)n_turns / N_PHASES, 1);
}

/* By the differences within pairs, since a pulse and its interpulse often vary together. */
static bool alternates(const double *snrs, size_t count)
{
    for (size_t first = 0; first < 2 && count >= first + 2 * (size_t)FEWEST_PULSES; first++) {
        double sum = 0, squares = 0, n = 0;
        for (size_t turn = first; turn + 1 < count; turn += 2, n++) {
            sum += snrs[turn] - snrs[turn + 1];
            squares += pow(snrs[turn] - snrs[turn + 1], 2);
        }
        const double variance = (squares - sum * sum / n) / (n - 1);
        if (fabs(sum) / sqrt(n * fmax(variance, 2)) > ALTERNATION)
            return true;
    }
    return false;
}

/* Whether the other pulses fail to bear out the few that are seen singly. Sorts them. */
static bool rests_on_few(double *snrs, size_t count)
{
    gsl_sort(snrs, 1, count);
    const size_t fewest = count - (count >= 2 * (size_t)MOST_BURSTS ? MOST_BURSTS : 2);
    size_t n_others = count;
    while (n_others > fewest && snrs[n_others - 1] > SINGLY_SEEN_SNR)
        n_others--;
    return n_others < count &&
           gsl_stats_mean(snrs, 1, n_others) * sqrt((double)n_others) < SINGLY_SEEN_SNR;
}

/* Among many bursts, a few line up at some period. So a short train counts for less if the series
 * holds more pulses as strong as its own than it has turns. */
static double share_above_bursts(const PulseGuess *pulse, size_t n_turns, double usual_snr,
                                 const WhiteSeries *white)
{
    const double step = 2 * PULSE_REACH_WIDTHS * pulse->width / pulse->period;
    const size_t n_phases = (size_t)(1 / step);
    size_t n_others = 0;
    for (size_t turn = 0; turn <= n_turns; turn++)
        for (size_t phase = 2; phase + 1 < n_phases; phase++)
            n_others += snr_of(stretch_of(pulse, (double)turn - 1 + (double)phase * step, white),
                               pulse->width, white) > usual_snr;
    return n_others > n_turns ? (double)n_turns / (double)n_others : 1;
}

Status turns_examine(TurnFacts *facts, const PulseGuess *pulse, const WhiteSeries *white,
                     Error *err)
{
    const size_t count = count_turns(pulse, white);
    *facts = (TurnFacts){.burst_limit = INFINITY};
    if (count < FEWEST_PULSES)
        return STATUS_OK;
    double *snrs = allocate(count, sizeof *snrs, err);
    if (!snrs)
        return STATUS_NO_MEMORY;
    for (size_t turn = 0; turn < count; turn++)
        snrs[turn] = snr_of(stretch_of(pulse, (double)turn, white), pulse->width, white);
    facts->alternates = alternates(snrs, count);
    facts->varies = gsl_stats_variance(snrs, 1, count) >
                    (VARYING + 4 * sqrt(2 / (double)count)) * variance_between(pulse, count, white);
    const double usual_snr =
        gsl_stats_select(snrs, 1, count, MIN(count / 2, count - FEWEST_PULSES));
    facts->burst_limit = fmax(usual_snr, 0) + BURST_EXCESS;
    double usual_total = 0, burst_total = 0;
    size_t n_bursts = 0;
    for (size_t turn = 0; turn < count; turn++) {
        *(snrs[turn] > facts->burst_limit ? &burst_total : &usual_total) += snrs[turn];
        n_bursts += snrs[turn] > facts->burst_limit;
    }
    const double steady_total =
        usual_total + (double)n_bursts * (n_bursts > MOST_BURSTS ? facts->burst_limit : usual_snr);
    facts->steady_share = steady_total > 0 ? steady_total / (usual_total + burst_total) : 0;
    if (rests_on_few(snrs, count))
        *facts = (TurnFacts){.burst_limit = SINGLY_SEEN_SNR};
    if (count <= FEW_TURNS)
        facts->steady_share *=
            share_above_bursts(pulse, count, fmax(usual_snr, CLEAR_BURST_SNR), white);
    free(snrs);
    return STATUS_OK;
}

bool turns_blank(const PulseGuess *pulse, double least_snr, WhiteSeries *white)
{
    bool has_blanked = false;
    /* Pulses that peak just outside the series reach into it. */
    for (size_t turn = 0, count = count_turns(pulse, white) + 2; turn < count; turn++) {
        const Stretch stretch = stretch_of(pulse, (double)turn - 1, white);
        if (snr_of(stretch, pulse->width, white) > least_snr) {
            memset(white->samples + stretch.first, 0,
                   (stretch.end - stretch.first) * sizeof(float));
            has_blanked = true;
        }
    }
    return has_blanked;
}

void turns_mark(bool *is_marked, const PulseGuess *pulse, const WhiteSeries *white)
{
    for (size_t turn = 0, count = count_turns(pulse, white) + 2; turn < count; turn++) {
        const Stretch stretch = stretch_of(pulse, (double)turn - 1, white);
        memset(is_marked + stretch.first, true, stretch.end - stretch.first);
    }
}

static double variance_at(const PulseGuess *pulse, const WhiteSeries *white)
{
    const size_t count = count_turns(pulse, white);
    double sum = 0;
    for (size_t turn = 0; turn < count; turn++)
        sum += pow(snr_of(stretch_of(pulse, (double)turn, white), pulse->width, white), 2);
    return sum / (double)count;
}

bool turns_move_to_varying(PulseGuess *pulse, const WhiteSeries *white)
{
    enum { MOST_PHASES = 512 };
    const size_t n_phases = (size_t)fmin(2 * pulse->period / pulse->width, MOST_PHASES);
    const double step = pulse->period / (double)n_phases;
    double variances[MOST_PHASES] = {0};
    PulseGuess other = *pulse;
    for (size_t i = 0; i < n_phases; i++, other.peak += step)
        variances[i] = variance_at(&other, white);
    const size_t worst = gsl_stats_max_index(variances, 1, n_phases);
    const double most = variances[worst];
    pulse->peak += (double)worst * step;
    return most > (VARYING + 6 * sqrt(2 / (double)count_turns(pulse, white))) *
                      fmax(gsl_stats_median(variances, 1, n_phases), 1);
}
