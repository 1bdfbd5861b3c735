#ifndef PERIASTRON_SLOW_WHITE_SERIES_H
#define PERIASTRON_SLOW_WHITE_SERIES_H

#include "base/status.h"
#include "model/series.h"
#include "slow/pulse.h"

#include <complex.h>

/* A series whose noise has been made white by model/redness.h, with unit variance, and its Fourier
 * transform at any frequency. Frequencies are in turns a sample. */
typedef struct {
    float *samples;
    uint32_t n_samples;
    bool *is_cut;    /* For white_series_remake(). */
    double *gains;   /* What whitening did to the amplitudes of a transform of gain_length. */
    bool *is_zapped; /* For each of those. */
    uint32_t gain_length;
    float complex *spectrum; /* Padded, and with time 0 at sample n_samples / 2. */
    uint32_t padded_length;
} WhiteSeries;

/* Empties the listed frequencies too; `zaps` may be NULL. To be freed even after a failure. */
Status white_series_make(WhiteSeries *white, const Series *series, const ZapList *zaps, Error *err);

double white_series_uncut_share(const WhiteSeries *white);

/* Starts again from the same series, but without these trains and the samples that are marked
 * as cut. The others get unit variance. */
Status white_series_remake(WhiteSeries *white, const Series *series, const PulseGuess *trains,
                           size_t n_trains, Error *err);

/* Measures the noise again, after bright pulsars have been taken out, and with them all but
 * kept_share of the noise's power. Renews the spectrum too. */
Status white_series_remeasure(WhiteSeries *white, double kept_share, Error *err);

/* Renews the spectrum after a change to the samples. */
Status white_series_transform(WhiteSeries *white, Error *err);

/* For a frequency up to 0.5. In noise, both parts have unit variance. */
float complex white_series_amplitude(const WhiteSeries *white, double frequency);

static inline double white_series_gain(const WhiteSeries *white, double frequency)
{
    return white->gains[(size_t)(frequency * white->gain_length + 0.5)];
}

/* The S/N that would be as rare in noise of known level, for pulses of this width in samples. */
double white_series_sure_snr(const WhiteSeries *white, double snr, double width);

/* In place and unnormalised, between `length` real values and length / 2 + 1 complex ones. */
Status real_transform(float complex *data, uint32_t length, bool is_forward, Error *err);

void white_series_free(WhiteSeries *white);

#endif
