#ifndef PERIASTRON_SIMULATE_PULSE_TRAIN_H
#define PERIASTRON_SIMULATE_PULSE_TRAIN_H

#include "model/spin_model.h"
#include "telescope/earth/retiming.h"

#define MIN_DUTY_CYCLE 0.0005
#define MAX_DUTY_CYCLE 0.5

/* With t the time since the first sample, in the highest channel, a pulse peaks whenever
 * spin_hz * (t + lead(t)) is a whole number. That takes the lead at the time of arrival, not of
 * emission, which is right to first order in the speed. An eccentric orbit is exact: its pulses are
 * those of spin_model_from_template(). */
typedef struct {
    double spin_hz;
    double dm;
    Orbit orbit;
    double duty_cycle; /* The Gaussian pulse's width at half height, in turns. */
    /* What a matched filter would get from the whole observation, if neither the sample time nor
     * the channel width smeared the pulse. */
    double snr;
} SimulatedPulsar;

typedef struct {
    SimulatedPulsar pulsar;
    SpinModel timing; /* For an eccentric orbit. */
    const Observation *observation;
    Retiming earth; /* In a long observation, t is the steady clock's time. */
    /* One turn for each part of the band, in standard deviations of a sample's noise. */
    float *profiles;
    size_t n_profiles, n_phases;
    float mean;              /* Of any profile. */
    size_t straight_samples; /* So few that the phase runs evenly across them. */
} PulseTrain;

/* The observation must outlive the train. STATUS_BAD_VALUE for a spin above the Nyquist frequency
 * or an orbit faster than light. */
Status pulse_train_make(PulseTrain *train, const SimulatedPulsar *pulsar,
                        const Observation *observation, Error *err);

/* Adds noise_sigma times the channel's pulses, from sample `first` on, to values[t * stride]. */
void pulse_train_add(const PulseTrain *train, size_t channel, uint64_t first, size_t count,
                     float noise_sigma, float *values, size_t stride);

/* Accepts a zeroed train. */
void pulse_train_free(PulseTrain *train);

#endif
