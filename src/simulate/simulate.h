#ifndef PERIASTRON_SIMULATE_SIMULATE_H
#define PERIASTRON_SIMULATE_SIMULATE_H

#include "base/caller.h"
#include "simulate/pulse_train.h"

#include <gsl/gsl_rng.h>

/* A pulsar in Gaussian noise. The file depends on the seed, and not on the number of threads. */
typedef struct {
    SimulatedPulsar pulsar;
    uint64_t n_samples;
    double sample_time_s;
    uint32_t n_channels; /* At least 2. A series takes only its header from the band. */
    double centre_mhz, bandwidth_mhz;
    uint32_t filterbank_bits; /* 8 or 32. */
    uint32_t wapp_levels;     /* 3 or 9. */
    uint32_t seed;
} Simulation;

/* The name's end gives the format: .bin4, .binary, .dat, .tim, .fil or .wapp. The file appears
 * whole or not at all. */
Status simulation_write(const Simulation *simulation, const char *path, const Caller *caller,
                        Error *err);

/* Kept by the caller, because GSL's allocator aborts when memory runs out. */
typedef struct {
    unsigned long words[3];
} RandomState;

/* Each block of a seed has its own stream, so that blocks can be made in any order. */
gsl_rng simulation_random(RandomState *state, uint32_t seed, uint64_t block);

#endif
