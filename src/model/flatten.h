#ifndef PERIASTRON_MODEL_FLATTEN_H
#define PERIASTRON_MODEL_FLATTEN_H

#include <stddef.h>
#include <stdint.h>

/* Dividing a spectrum by its running median, as plainly as it can be written. The twin of the fast
 * whitening in src/exact. */

/* One Fourier coefficient, laid out like FFTW's. */
typedef struct {
    double re, im;
} Amplitude;

/* The power of a median of pure noise, over its mean. */
#define MEDIAN_NOISE_POWER 0.69314718055994530942

/* A power of at most this share of the sum of the squared samples counts as zero. A double FFT's
 * rounding leaves about 1e-31, and rounding the samples to float32 about 1e-16. */
#define NEGLIGIBLE_POWER_SHARE 1e-22

/* medians[i] is the median of values[i ... i + box - 1], for i < n_medians; for an even box, the
 * mean of the middle two. Needs box > 0, and `window` as scratch for box values. */
void running_median_plain(double *medians, size_t n_medians, const double *values, uint32_t box,
                          double *window);

/* Scales bin k to a mean power of 1 by the median power of the box that starts at k - edge, for
 * edge <= k < n_bins - edge. A bin whose median is at most `negligible_power` becomes zero. A box
 * of 0 scales nothing, and zeroes the bins that are themselves negligible. `scratch` has room for
 * 3 * n_bins values. */
void flatten_spectrum_plain(Amplitude *bins, uint32_t n_bins, uint32_t box, double negligible_power,
                            double *scratch);

#endif
