#ifndef PERIASTRON_TESTS_ENGINE_CHECK_H
#define PERIASTRON_TESTS_ENGINE_CHECK_H

#include "screen/engine.h"

/* Compares any engine with the plain twins: resample_centred(), a double FFT, harmonic_sums(). */

typedef enum {
    SERIES_NOISE,
    SERIES_BRIGHT, /* Noise, a tone and a narrow pulse; the peak is a few thousand, if N allows. */
    SERIES_RED,    /* A random walk and a drift over a little noise, as if not whitened. */
} SeriesKind;

#define TEST_SAMPLE_TIME_S 64e-6

/* A series that lasts until the test ends. Its geometry has the widest reach that `edge` allows,
 * with spins in the lowest sixteenth and a half of the bins; change `top` and `end` at will. */
ScreenSeries test_series(SeriesKind kind, uint32_t n_samples, uint32_t padded_length,
                         uint32_t edge);

/* None at all, a usual one, a fast one, and two so wide that they run off the series' ends. */
enum { N_TEST_ORBITS = 5 };
void test_orbits(Template orbits[N_TEST_ORBITS], const Geometry *geometry);

/* Screens the orbits in one batch, with floors that some hundreds of sums pass at each level.
 * Fails the test if a hit is missing, repeated, not searched or outside margin_for(), or if the
 * peak is wrong. Returns the largest error as a share of the margin. */
double check_engine(Engine *engine, const ScreenSeries *series, const Template *orbits,
                    size_t n_orbits);

/* The same in two steps, where several engines meet one case. The truth lasts until the test ends.
 */
typedef struct EngineTruth EngineTruth;
const EngineTruth *engine_truth(const ScreenSeries *series, const Template *orbits,
                                size_t n_orbits);
double check_engine_against(Engine *engine, const EngineTruth *truth);

/* Changes one level's floor for every orbit. */
void engine_truth_set_floor(const EngineTruth *truth, uint32_t level, float floor_power);

/* A check with floors of 0: the batch must overflow unless every sum fits, and stay sound. */
void check_engine_overflow(Engine *engine, const ScreenSeries *series, const Template *orbit);

#endif
