#ifndef PERIASTRON_MODEL_ECCENTRIC_H
#define PERIASTRON_MODEL_ECCENTRIC_H

#include "model/circular.h"

/* The Keplerian orbit: a circle's period, radius and phase, and then a shape. With u the eccentric
 * anomaly at the time of emission t, and w the longitude of periastron as timing programs have it,
 *
 *     u - e sin(u) = omega t + phase + pi - w
 *     lead(t) = -radius * (sin(w) (cos(u) - e) + cos(w) sqrt(1 - e^2) sin(u))
 *
 * So an eccentricity of 0 gives the circle, whatever w is. circle_of() gives that circle. */

#define MAX_ECCENTRICITY 0.99

typedef struct {
    double eccentricity, periastron_rad;
} Ellipse;

extern const DelayModel eccentric_model;

/* Gives any orbit this shape. */
Orbit eccentric_orbit(const Orbit *circle, Ellipse ellipse);

/* All 0 for a circular orbit. */
Ellipse ellipse_of(const Orbit *orbit);

/* Of the eccentric anomaly. */
typedef struct {
    double sine, cosine;
} Anomaly;

/* Solves Kepler's equation to double precision, for an eccentricity from 0 to below 1. */
Anomaly eccentric_anomaly(double mean_anomaly_rad, double eccentricity);

/* Between time 0 and periastron, as an angle. */
double first_mean_anomaly_rad(const Orbit *orbit);

/* This model's way to resample, in model/eccentric_resample.c. */
Resampler eccentric_resampler(const Template *orbit, const Geometry *geometry);

#endif
