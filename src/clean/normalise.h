#ifndef PERIASTRON_CLEAN_NORMALISE_H
#define PERIASTRON_CLEAN_NORMALISE_H

#include "base/vectors.h"
#include "clean/records.h"

#include <stddef.h>

/* Turns one chunk, spectra[count][n_channels], into levels[c * stride + t], scaled as scales[c]
 * says. Every variant gives the same bits. */
typedef void Normalise(Level *restrict levels, size_t stride, const float *restrict spectra,
                       size_t count, size_t n_channels, const ChannelScale *scales);

Normalise normalise_plain, normalise_avx2;
Normalise *normalise_for(VectorLevel vectors);

/* `pace` is 1 / count. */
static inline Level normalise_sample(float value, const ChannelScale *scale, size_t t, float pace)
{
    const float sigmas = (value - scale->level - scale->rise * (pace * (float)t)) * scale->gain;
    const float level = sigmas * LEVELS_PER_SIGMA;
    const float capped = level < LARGEST_LEVEL ? level : LARGEST_LEVEL;
    /* Next to this, float32 has no fractions. That rounds to nearest without a library call. */
    const float rounder = 0x1.8p23F;
    return (Level)((capped > -LARGEST_LEVEL ? capped : -LARGEST_LEVEL) + rounder - rounder);
}

#endif
