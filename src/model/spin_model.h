#ifndef PERIASTRON_MODEL_SPIN_MODEL_H
#define PERIASTRON_MODEL_SPIN_MODEL_H

#include "model/delay.h"

/* Faster orbits are refused: no known pulsar reaches a tenth of this, in units of c. */
#define MAX_ORBIT_SPEED 0.05

/* When a pulsar's pulses arrive. A pulse that arrives t seconds after the first sample, at the top
 * of the band, left the pulsar at the time E that solves E = t + lead(E), and peaks where
 * frequency * E + turns_at_zero is a whole number. That is exactly a timing program's model. */
typedef struct {
    double frequency_hz;
    double turns_at_zero;
    Orbit orbit; /* Zeroed for an isolated pulsar. */
    double dm_pc_cm3;
} SpinModel;

/* The model whose signal the search finds with this template. */
SpinModel spin_model_from_template(double frequency_hz, const Template *orbit, double dm_pc_cm3);

static inline bool spin_model_has_orbit(const SpinModel *model)
{
    return orbit_moves(&model->orbit);
}

/* The pulse phase, in turns, at an arrival time; and its inverse. */
double spin_model_turns(const SpinModel *model, double arrival_s);
double spin_model_arrival_s(const SpinModel *model, double turns);

/* The isolated pulsar that turns as often in the first duration_s, and is in step half-way. */
SpinModel spin_model_without_orbit(const SpinModel *model, double duration_s);

#endif
