#ifndef PERIASTRON_TELESCOPE_LENT_SAMPLES_H
#define PERIASTRON_TELESCOPE_LENT_SAMPLES_H

#include "telescope/observation.h"
#include "telescope/reader_options.h"

/* A caller's memory, which a reader takes as a file. */
typedef struct LentSamples {
    const char *name;   /* Stands for it among the paths: this very pointer, and no copy. */
    const void *values; /* [n_samples][n_channels] */
    bool are_bytes;     /* Or floats. */
    size_t n_samples, n_channels;
    const double *channel_mhz; /* May be NULL for a series. */
    double sample_time_s;

    /* The rest of a header. Zeros are unknown. */
    const char *source, *telescope;
    double start_mjd, ra_deg, dec_deg, dm;
    bool barycentred;
} LentSamples;

/* NULL if the path is a file's. */
const LentSamples *lent_samples_find(const ReaderOptions *options, const char *path);

static inline size_t lent_samples_bytes(const LentSamples *lent)
{
    return lent->n_samples * lent->n_channels * (lent->are_bytes ? 1 : sizeof(float));
}

#endif
