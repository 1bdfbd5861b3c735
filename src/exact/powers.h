#ifndef PERIASTRON_EXACT_POWERS_H
#define PERIASTRON_EXACT_POWERS_H

#include "base/caller.h"
#include "model/flatten.h"
#include "model/resample.h"

/* Powers of one template's spectrum in double precision, with bin 0 as 0. Several calls may run at
 * once. */

typedef struct {
    Resampler resampler;
    const uint32_t *bins;
    size_t n_bins;
    double *powers; /* Out: one for each bin. */
} BinRequest;

/* A few bins of each of several templates, straight from the series, which is read from memory only
 * once. Takes 1.3 KiB a bin. A bin's value does not depend on what else is asked for. */
Status exact_requested_powers(const BinRequest *requests, size_t n_requests, const double *samples,
                              const Geometry *geometry, const Caller *caller, Error *err);

/* The same for one template. */
Status exact_bin_powers(double *powers, const uint32_t *bins, size_t n_bins, const double *samples,
                        const Resampler *resampler, const Geometry *geometry, const Caller *caller,
                        Error *err);

/* A bin's power, from its amplitude in a resampled series that still has its mean, and the sum of
 * that series. */
double exact_power_less_mean(Amplitude amplitude, uint64_t bin, double series_total,
                             uint32_t n_valid, uint32_t length);

/* All K bins, through an FFT. *powers comes from allocate_large(). */
Status exact_spectrum(double **powers, const double *samples, const Resampler *resampler,
                      const Geometry *geometry, const Caller *caller, Error *err);

#endif
