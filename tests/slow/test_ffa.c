#include "check.h"
#include "slow/ffa.h"

#include <math.h>

enum { N_SAMPLES = 6000 };

static const FfaRange RANGE = {N_SAMPLES, 0.004, 125, N_SAMPLES / 3.0, MAX_FFA_BINS};

static void add_pulses(float *samples, PulseGuess pulse)
{
    double shape[N_SAMPLES], norm = 0;
    for (size_t i = 0; i < N_SAMPLES; i++) {
        shape[i] = exp2(-4 * pow(remainder((double)i - pulse.peak, pulse.period) / pulse.width, 2));
        norm += shape[i] * shape[i];
    }
    for (size_t i = 0; i < N_SAMPLES; i++)
        samples[i] += (float)(pulse.snr * shape[i] / sqrt(norm));
}

TEST(ffa_finds_any_period_phase_and_width_with_most_of_its_snr)
{
    for (int round = 0; round < 100; round++) {
        PulseGuess pulse = {.period = 125 * exp(test_uniform(0, 2.7)), .snr = 8};
        pulse.peak = test_uniform(0, pulse.period);
        pulse.width = ffa_finest_bin(&RANGE, pulse.period) * 1.5 * exp(test_uniform(0, 2));
        float samples[N_SAMPLES] = {0};
        add_pulses(samples, pulse);
        FfaPeaks found;
        CHECK_OK(ffa_screen(&found, samples, &RANGE, 5, test_caller.vectors, &test_error));
        const PulseGuess *best = found.peaks;
        CHECK(found.count > 0 && best->snr > 0.75 * pulse.snr && best->snr < 1.1 * pulse.snr);
        CHECK_CLOSE(best->period, pulse.period, 1.5 * pulse.width * pulse.period / N_SAMPLES);
        CHECK_CLOSE(remainder(best->peak - pulse.peak, pulse.period), 0, pulse.width);
    }
}

TEST(ffa_is_the_same_at_every_vector_level)
{
    float samples[N_SAMPLES];
    for (size_t i = 0; i < N_SAMPLES; i++)
        samples[i] = (float)test_gaussian();
    FfaPeaks plain, widest;
    CHECK_OK(ffa_screen(&plain, samples, &RANGE, 2, VECTORS_PLAIN, &test_error));
    CHECK_OK(ffa_screen(&widest, samples, &RANGE, 2, processor_vectors(), &test_error));
    CHECK(plain.count > 20 && widest.count == plain.count);
    for (size_t i = 0; i < plain.count; i++)
        CHECK(plain.peaks[i].period == widest.peaks[i].period &&
              plain.peaks[i].snr == widest.peaks[i].snr);
}
