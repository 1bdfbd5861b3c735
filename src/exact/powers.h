#ifndef PERIASTRON_EXACT_POWERS_H
#define PERIASTRON_EXACT_POWERS_H

#include "core/resample.h"

/* Powers of one template's spectrum in double precision, with bin 0 as 0. Each call runs on the
 * caller's thread, and several may run at once. */

/* A few bins, straight from the series, in little memory. A bin's value does not depend on which
 * others are asked for. */
Status exact_bin_powers(double *powers, const uint32_t *bins, size_t n_bins, const double *samples,
                        const Resampler *resampler, const Geometry *geometry, Error *err);

/* All K bins, through an FFT. *powers comes from allocate_large(). */
Status exact_spectrum(double **powers, const double *samples, const Resampler *resampler,
                      const Geometry *geometry, Error *err);

#endif
