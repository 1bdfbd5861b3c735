#ifndef PERIASTRON_CLEAN_BAND_SPECTRA_H
#define PERIASTRON_CLEAN_BAND_SPECTRA_H

#include "base/caller.h"
#include "clean/records.h"
#include "telescope/observation.h"

/* The power spectra of a beam's undelayed subbands, added up over segments of time, so that memory
 * does not grow with its length. */
typedef struct {
    size_t n_bands, n_bins;
    uint32_t factor; /* This many neighbouring sums of a subband make one sample. */
    size_t n_segments;
    double bin_hz, oversampling;
    double lags_s[MAX_LINE_BANDS]; /* For a DM of 1, behind the mean of all subbands. */
    /* [n_bins] each. With S the sum of the subbands' amplitudes and D that of amplitude times lag:
     * |S|^2, |D|^2 and Im(S conj(D)), which only dispersion keeps from 0. */
    float *bands[MAX_LINE_BANDS], *total, *tilt, *dispersion;

    size_t segment_length, n_filled;
    float *segment; /* A row for each subband. */
    struct fftwf_plan_s *plan;
} BandSpectra;

uint64_t band_spectra_bytes(uint64_t n_samples, double sample_time_s);

/* To be freed even after a failure. */
Status band_spectra_init(BandSpectra *self, const Observation *observation, Error *err);

/* Takes in the next sums[n_bands][count]. */
void band_spectra_add(BandSpectra *self, const int32_t *sums, size_t count, const Caller *caller);
void band_spectra_finish(BandSpectra *self, const Caller *caller);

/* Accepts zeroed spectra, and leaves them so. */
void band_spectra_free(BandSpectra *self);

#endif
