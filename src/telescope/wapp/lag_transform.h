#ifndef PERIASTRON_TELESCOPE_WAPP_LAG_TRANSFORM_H
#define PERIASTRON_TELESCOPE_WAPP_LAG_TRANSFORM_H

#include "base/caller.h"
#include "telescope/reader_options.h"

/* Turns a correlator's counts into spectra: removes the bias, corrects each polarisation for its
 * quantisation, adds them, and takes a cosine transform whose channels tile the band. */

enum { MAX_LAG_BIAS = 1 << 30 };

typedef struct {
    size_t n_lags;            /* At least 2. */
    unsigned lag_bytes;       /* 1, 2 or 4; unsigned and little endian. */
    unsigned n_levels;        /* 3 or 9. */
    unsigned n_polarisations; /* The runs of n_lags counts to add, at the start of a dump. */
    double bias;              /* The count for zero correlation, from 1 to MAX_LAG_BIAS. */
    LagWindow window;
} LagFormat;

typedef struct LagTransform LagTransform;

/* Picks its vector instructions now. Close it whether or not this succeeds. */
Status lag_transform_open(LagTransform **transform, const LagFormat *format, const Caller *caller,
                          Error *err);

size_t lag_transform_scratch_bytes(const LagTransform *transform);

/* Fills spectra[n_dumps][n_lags] from dumps that start stride_bytes apart. A dump with an
 * impossible lag 0 gives NaNs, and then the answer is false. Threads may share the transform, each
 * with its own scratch from allocate_large(). */
bool lag_transform_run(const LagTransform *transform, float *spectra, const uint8_t *dumps,
                       size_t stride_bytes, size_t n_dumps, void *scratch);

/* Accepts NULL. */
void lag_transform_close(LagTransform *transform);

#endif
