#ifndef PERIASTRON_CLEAN_NORMALISE_H
#define PERIASTRON_CLEAN_NORMALISE_H

#include "clean/bandpass.h"

/* Keeps every sum over channels, and its square, finite. */
#define LARGEST_SIGMAS 1e6F

/* Turns one chunk, spectra[count][n_channels], into channels[c * stride + t], scaled as scales[c]
 * says and cut to LARGEST_SIGMAS. Every variant gives the same bits. */
typedef void NormaliseChunk(float *restrict channels, size_t stride, const float *restrict spectra,
                            size_t count, size_t n_channels, const ChannelScale *scales);

NormaliseChunk normalise_chunk_plain, normalise_chunk_avx2;

/* `pace` is 1 / count. */
static inline float normalise_sample(float value, const ChannelScale *scale, size_t t, float pace)
{
    const float sigmas = (value - scale->level - scale->rise * (pace * (float)t)) * scale->gain;
    const float capped = sigmas < LARGEST_SIGMAS ? sigmas : LARGEST_SIGMAS;
    return capped > -LARGEST_SIGMAS ? capped : -LARGEST_SIGMAS;
}

#endif
