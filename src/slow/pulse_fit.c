#include "slow/pulse_fit.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { MAX_HARMONICS_FITTED = 1024, MAX_MOVES = 24, MOST_PULSES_A_TURN = 128, MOST_MULTIPLE = 5 };

/* Multiples are slow to try, and below this the screen would have named the better one. */
static const double NOTABLE_SNR = 7;

/* Widths reach from this many of the screen's finest bins to this share of a turn. */
static const double NARROWEST_BINS = 1, WIDEST_TURNS = 0.4;

/* In sigmas: how far a harmonic may stand above what the filter expects of it. */
static const double HARMONIC_EXCESS = 3.5;

/* What each harmonic shows at the pulse's phase, and what it would for pulses of some strength. */
typedef struct {
    float seen[MAX_HARMONICS_FITTED];
    double expected[MAX_HARMONICS_FITTED];
    size_t count;
    double norm; /* The sum of the expected ones' squares. */
} Harmonics;

static size_t count_below_nyquist(double period, double wanted)
{
    return (size_t)fmin(wanted, period / 2);
}

size_t pulse_harmonic_count(const PulseGuess *pulse)
{
    return count_below_nyquist(pulse->period,
                               fmin(pulse->period / pulse->width, MAX_HARMONICS_FITTED));
}

static void gather(Harmonics *harmonics, const PulseGuess *pulse, const WhiteSeries *white)
{
    const double frequency = 1 / pulse->period;
    const uint32_t middle = white->n_samples / 2;
    const double angle = 2 * PI * (pulse->peak - middle) * frequency;
    const double step_re = cos(angle), step_im = sin(angle);
    /* The Gaussian's transform is decay^(k^2). */
    const double decay = exp(-pow(PI * pulse->width * frequency, 2) / (4 * log(2)));
    double re = step_re, im = step_im, shape = decay, fall = decay * decay * decay;
    harmonics->count = pulse_harmonic_count(pulse);
    harmonics->norm = 0;
    for (size_t k = 0; k < harmonics->count; k++) {
        const double at = (double)(k + 1) * frequency;
        const float complex amplitude = white_series_amplitude(white, at);
        const double expected = shape * white_series_gain(white, at);
        harmonics->seen[k] = (float)(crealf(amplitude) * re - cimagf(amplitude) * im);
        harmonics->expected[k] = expected;
        harmonics->norm += expected * expected;
        const double next_re = re * step_re - im * step_im;
        im = re * step_im + im * step_re;
        re = next_re;
        shape *= fall;
        fall *= decay * decay;
    }
}

/* With each harmonic held to what pulses of most_snr would give, and a little more. */
static double filtered(const Harmonics *harmonics, double most_snr)
{
    if (harmonics->norm == 0)
        return 0;
    const double unit = 1 / sqrt(harmonics->norm);
    double sum = 0;
    for (size_t k = 0; k < harmonics->count; k++) {
        const double weight = harmonics->expected[k] * unit;
        sum += weight * MIN(harmonics->seen[k], most_snr * weight + HARMONIC_EXCESS);
    }
    return sum;
}

static bool keep_if_better(PulseGuess *best, PulseGuess guess, const WhiteSeries *white,
                           const FfaRange *range)
{
    const double narrowest = NARROWEST_BINS * ffa_finest_bin(range, guess.period);
    guess.width = fmin(fmax(guess.width, narrowest), WIDEST_TURNS * guess.period);
    Harmonics harmonics;
    gather(&harmonics, &guess, white);
    guess.snr = filtered(&harmonics, 1e30);
    const bool is_better = guess.snr > best->snr;
    if (is_better)
        *best = guess;
    return is_better;
}

/* About the middle of the series, the three moves hardly bear on one another. */
static void climb(PulseGuess *best, const WhiteSeries *white, const FfaRange *range)
{
    const double middle = white->n_samples / 2.0;
    best->peak = middle + remainder(best->peak - middle, best->period);
    double step = 0.4;
    for (int move = 0; move < MAX_MOVES && step > 0.06; move++) {
        bool improved = false;
        for (int axis = 0; axis < 3; axis++) {
            for (int side = -1; side <= 1; side += 2) {
                const double shift = side * step * best->width;
                PulseGuess guess = *best;
                guess.peak += axis == 0 ? shift : 0;
                guess.period *= axis == 1 ? 1 + 1.7 * shift / middle : 1;
                guess.width *= axis == 2 ? exp(side * step) : 1;
                if (guess.period <= 1.05 * range->longest_period &&
                    keep_if_better(best, guess, white, range)) {
                    improved = true;
                    break;
                }
            }
        }
        step /= improved ? 1 : 2.4;
    }
}

/* True if a fraction or a multiple of the period does better. */
static bool try_relatives(PulseGuess *best, const WhiteSeries *white, const FfaRange *range)
{
    const PulseGuess was = *best;
    const double most = fmin(fmin(was.period / was.width, was.period / 2), MOST_PULSES_A_TURN);
    for (int n = 2; n <= most; n++)
        keep_if_better(best, (PulseGuess){was.period / n, was.peak, was.width, 0}, white, range);
    for (int n = 2;
         n <= MOST_MULTIPLE && n * was.period <= range->longest_period && was.snr > NOTABLE_SNR;
         n++)
        for (int turn = 0; turn < n; turn++)
            keep_if_better(best,
                           (PulseGuess){n * was.period, was.peak + turn * was.period, was.width, 0},
                           white, range);
    return best->snr > was.snr;
}

void pulse_fit(PulseGuess *pulse, const WhiteSeries *white, const FfaRange *range)
{
    pulse->snr = -INFINITY;
    keep_if_better(pulse, *pulse, white, range);
    do
        climb(pulse, white, range);
    while (try_relatives(pulse, white, range));
}

double pulse_snr_without_lines(const PulseGuess *pulse, const WhiteSeries *white)
{
    Harmonics harmonics;
    gather(&harmonics, pulse, white);
    double snr = pulse->snr;
    for (int round = 0; round < 8; round++)
        snr = filtered(&harmonics, snr);
    return snr;
}

Status pulse_subtract(const PulseGuess *pulse, WhiteSeries *white, Error *err)
{
    /* Real pulses have finer detail than a Gaussian, which shows once they are bright. */
    const double detail = fmax(2, pulse->snr / 8);
    const size_t count = count_below_nyquist(pulse->period, detail * pulse->period / pulse->width);
    const uint32_t n_phases = (uint32_t)exp2(ceil(log2(32.0 * (double)(count + 1))));
    float complex *spectrum = allocate_large(n_phases / 2 + 1, sizeof *spectrum, err);
    if (!spectrum)
        return STATUS_NO_MEMORY;
    memset(spectrum, 0, (n_phases / 2 + 1) * sizeof *spectrum);
    for (size_t k = 1; k <= count; k++)
        spectrum[k] = white_series_amplitude(white, (double)k / pulse->period) /
                      sqrtf(2 * (float)white->n_samples);
    const Status status = real_transform(spectrum, n_phases, false, err);
    float *profile = (float *)spectrum;
    profile[n_phases] = profile[n_phases + 1] = profile[0];
    const uint32_t middle = white->n_samples / 2;
    for (uint32_t i = 0; i < white->n_samples; i++) {
        const double turns = ((double)i - middle) / pulse->period;
        const double place = (turns - floor(turns)) * n_phases;
        const float *pair = profile + (size_t)place;
        white->samples[i] -= pair[0] + (float)(place - floor(place)) * (pair[1] - pair[0]);
    }
    free_large(spectrum);
    return status;
}
