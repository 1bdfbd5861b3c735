#ifndef PERIASTRON_TELESCOPE_WAPP_LAG_STEPS_H
#define PERIASTRON_TELESCOPE_WAPP_LAG_STEPS_H

#include "telescope/wapp/van_vleck.h"

/* The steps around the FFT in lag_transform.c, for n lags. */

/* u = (count - whole_bias - bias_fraction) * scale. The whole part comes off in integers, since a
 * rounded bias would be the same error in every lag, and pile up in channel 0. */
typedef struct {
    VanVleckCurve curve;
    uint32_t whole_bias;
    float bias_fraction, scale;
    unsigned lag_bytes;
} LagCorrection;

/* bin[j] = lag[j] * near[j] + lag[n - j] * far[j] for j = 0 ... n / 2, with complex numbers as
 * pairs of floats. */
typedef struct {
    float *near, *far;
} LagTwiddles;

typedef struct {
    /* Adds the corrected counts to `lags`. */
    void (*correct)(float *lags, const uint8_t *counts, size_t n, const LagCorrection *correction);
    /* lags[n] must be 0. */
    void (*twist)(float *bins, const float *lags, size_t n, const LagTwiddles *twiddles);
    /* Even channels are the first half of `permuted`, and odd ones the rest, backwards. */
    void (*interleave)(float *spectrum, const float *permuted, size_t n);
} LagSteps;

extern const LagSteps lag_steps_plain;
extern const LagSteps lag_steps_avx2; /* For multiples of LAG_VECTOR_MULTIPLE lags. */
enum { LAG_VECTOR_MULTIPLE = 16 };

#endif
