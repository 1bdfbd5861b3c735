#include "clean/normalise.h"

#include "base/status.h"

Normalise *normalise_for(VectorLevel vectors)
{
    return FOR_VECTORS(vectors, normalise_plain, normalise_avx2, normalise_avx2);
}

void normalise_plain(Level *restrict levels, size_t stride, const float *restrict spectra,
                     size_t count, size_t n_channels, const ChannelScale *scales)
{
    enum { CACHE_LINE_FLOATS = 16 };
    const float pace = 1 / (float)count;
    for (size_t first = 0; first < n_channels; first += CACHE_LINE_FLOATS) {
        const size_t end = MIN(first + CACHE_LINE_FLOATS, n_channels);
        for (size_t t = 0; t < count; t++) {
            for (size_t c = first; c < end; c++)
                levels[c * stride + t] =
                    normalise_sample(spectra[t * n_channels + c], &scales[c], t, pace);
        }
    }
}
