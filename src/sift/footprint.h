#ifndef PERIASTRON_SIFT_FOOTPRINT_H
#define PERIASTRON_SIFT_FOOTPRINT_H

#include "base/status.h"

/* Whether a signal that several beams saw can come from one place on the sky. docs/sift.md has
 * the rules. */

/* It takes so many to tell. */
enum { MANY_BEAMS = 4 };

typedef struct {
    double direction[3], start_mjd, duration_s;
    double low_dm_pc_cm3, high_dm_pc_cm3; /* Of its trials; NAN if unknown. */
    double hidden_excess; /* Brighter rows have pushed any weaker one out of its results. */
} SkyBeam;

/* What one beam saw of the signal. */
typedef struct {
    const SkyBeam *beam;
    double excess; /* Fourier power above the noise's; 0 if it saw nothing. */
    double dm_pc_cm3;
    double distance; /* Scratch. */
} Footstep;

/* By how much two measurements of one pulsar's DM may differ. */
double dm_tolerance(double dm_pc_cm3, double spin_hz);

/* So many harmonics of a power grid's frequency are expected, each within this share of it. */
enum { MAINS_LINES = 16 };
#define MAINS_WINDOW 2e-3
bool may_be_mains(double hz, double grid_hz);

/* Takes every beam that could have seen the signal, and reorders them. `is_dispersed` says that a
 * fold has timed its pulse across the band. */
bool footprint_is_interference(Footstep *steps, size_t count, double spin_hz, bool is_dispersed);

#endif
