#ifndef PERIASTRON_FOLD_ARRIVALS_H
#define PERIASTRON_FOLD_ARRIVALS_H

#include "fold/fold.h"
#include "fold/pulse_shape.h"

#include <stdio.h>

/* Arrival times, from a job that has kept its parts. docs/timing.md gives the method. */

/* Below this, noise can be taken for the pulse. */
#define LEAST_ARRIVAL_SNR 5.0

typedef struct {
    uint32_t n_times, n_bands; /* Fewer are taken if the fold has fewer. */
    const PulseShape *shape;   /* NULL for a fitted Gaussian. */
} ArrivalRequest;

/* In TEMPO2's format. The faint ones are written as comments; returns how many are not. */
size_t arrivals_write(FILE *stream, const FoldJob *job, const ArrivalRequest *request);

/* The whole fold's significant harmonics, with the peak at phase 0, for pulse_shape_read(). */
void fold_profile_write(FILE *stream, const FoldJob *job);

#endif
