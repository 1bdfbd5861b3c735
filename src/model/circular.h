#ifndef PERIASTRON_MODEL_CIRCULAR_H
#define PERIASTRON_MODEL_CIRCULAR_H

#include "model/delay.h"

/* The circular orbit: lead(t) = radius * sin(omega t + phase), with omega = 2 pi / period. Only
 * the formats and methods that are defined in these terms need this header. */

typedef struct {
    double period_s, radius_lt_s, phase_rad, omega_rad_per_s;
} Circle;

/* An eccentric orbit starts with these terms too. */
enum { N_CIRCLE_TERMS = 4 };

extern const DelayModel circular_model;

Orbit circular_orbit(double period_s, double radius_lt_s, double phase_rad);
Template circular_template(double period_s, double radius_lt_s, double phase_rad);

/* With the phase brought into 0 ... 2 pi. A radius of 0 gives a zeroed orbit. */
Orbit circular_orbit_at_omega(double omega_rad_per_s, double radius_lt_s, double phase_rad);

/* The very values that a circular orbit was made from; all 0 for a zeroed one. An eccentric
 * orbit gives the circle that it would be with an eccentricity of 0. */
Circle circle_of(const Orbit *orbit);

/* This model's way to resample: BRP4's float32 recipe, in model/resample.c. */
Resampler circular_resampler(const Template *orbit, const Geometry *geometry);

#endif
