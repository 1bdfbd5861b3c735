#ifndef PERIASTRON_STAGED_TRACK_H
#define PERIASTRON_STAGED_TRACK_H

#include "staged/climb.h"

/* A pulse phase over a span of the series, in double precision. */

typedef struct {
    /* In radians rms along each Legendre order. The first holds the mean frequency. */
    double orders_rad[N_ORDERS];
    double start, span; /* As shares of the series. */
} Track;

Track track_of_finalist(const Finalist *finalist, const StagedPlan *plan);
Track track_times(const Track *track, double factor);

static inline double track_mean_bin(const Track *track)
{
    return track->orders_rad[0] / (BIN_RAD * track->span);
}

/* At a share of the way through the span: the phase in radians, and the frequency in bins of the
 * whole series. */
double track_phase_rad(const Track *track, double share);
double track_bin(const Track *track, double share);

#endif
