#ifndef PERIASTRON_TELESCOPE_REPAIR_H
#define PERIASTRON_TELESCOPE_REPAIR_H

#include "telescope/observation.h"

/* Replaces values that are not finite by their channel's mean over a window of samples. The windows
 * are fixed in time, so the answer does not depend on how the observation is read. A channel with
 * nothing in its window gets its mean over windows spread through the observation, or else 0. */
typedef struct {
    /* The caller sets these, and zeroes the rest. */
    const Observation *facts;
    const char *path; /* For messages. */
    Status (*read_unrepaired)(void *context, uint64_t first, size_t count, float *spectra,
                              Error *err);
    void *context;

    float *window, *local_means, *overall_means;
    double *sums, *counts;
    uint64_t local_end; /* Of the window that local_means are for. */
    bool has_overall_means;
} Repairer;

/* Fails if those spread windows hold nothing valid at all. */
Status repair_spectra(Repairer *repairer, uint64_t first, size_t count, float *spectra, Error *err);

void repairer_free(Repairer *repairer);

/* The index of the first value that is not finite, or `count`. */
size_t find_missing(const float *values, size_t count);

#endif
