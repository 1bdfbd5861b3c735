#ifndef PERIASTRON_FOLD_PULSE_SHAPE_H
#define PERIASTRON_FOLD_PULSE_SHAPE_H

#include "base/caller.h"
#include "fold/parts.h"

/* The shape of a pulse, against which arrivals are measured. They refer to its phase 0. */
typedef struct {
    double complex harmonics[N_PROFILE_HARMONICS];
} PulseShape;

/* Reads a value for each phase bin: alone on its line, or last after the bin's number. */
Status pulse_shape_read(PulseShape *shape, const char *path, const Caller *caller, Error *err);

/* The Gaussian, centred on phase 0, whose width fits these harmonics best. */
void pulse_shape_fit(PulseShape *shape, const double complex *harmonics);

typedef struct {
    double turns, error_turns; /* By which the pulse is later than the shape; -0.5 to 0.5. */
    double signal_to_noise;
} ShapeMatch;

/* `variance` is that of the noise in each harmonic's real or imaginary part. */
ShapeMatch pulse_shape_match(const PulseShape *shape, const double complex *harmonics,
                             double variance);

#endif
