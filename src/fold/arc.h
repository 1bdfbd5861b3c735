#ifndef PERIASTRON_FOLD_ARC_H
#define PERIASTRON_FOLD_ARC_H

#include "model/spin_model.h"

/* What an observation fixes of a pulsar's motion, however little of the orbit it spans.
 * docs/fold.md gives the method. */

/* An orbit is fixed if its period and radius are within this share of the truth, 19 times in 20. */
#define FIXED_ORBIT_SHARE 0.1

typedef struct {
    double value, error; /* One sigma. */
} Measure;

/* At the middle of the observation. With f the apparent frequency, the acceleration is -c f' / f
 * and the jerk is -c f'' / f, so both count away from us. */
typedef struct {
    Measure frequency_hz, acceleration_m_s2, jerk_m_s3;
    bool orbit_is_fixed; /* False without an orbit. */
} ArcFacts;

/* How well the pulses were timed. */
typedef struct {
    double duration_s;
    double error_s; /* Of the arrival time of the whole observation's profile. */
    /* How much earlier than the model says they came, in equal slices of time. May be empty. */
    const double *early_s;
    size_t n_slices;
} PulseTimes;

ArcFacts arc_measure(const SpinModel *model, const PulseTimes *times);

/* PulseTimes' error_s for a search's row, of which only the harmonic sum is known. A bank's
 * template is also off by a part of the bank's spacing. */
double arc_row_error_s(double frequency_hz, double power, uint32_t n_harmonics, bool is_from_bank);

#endif
