#ifndef PERIASTRON_TESTS_TEST_BEAM_H
#define PERIASTRON_TESTS_TEST_BEAM_H

#include "clean/window.h"
#include "telescope/observation.h"

/* Channels sampled every 64 microseconds. */
Observation test_band(uint32_t n_channels, double top_mhz, double bandwidth_mhz,
                      uint64_t n_samples);

/* A cleaned observation, and how it is to be cut into parts. */
typedef struct {
    const Observation *observation;
    const Level *levels; /* [n_channels][n_samples] */
    size_t lead, reach, longest_part;
} TestBeam;

/* Spread over all that a level can be. */
const Level *test_levels(const Observation *observation);

/* The part that starts at `first`, on the host. */
Part test_part(const TestBeam *beam, uint64_t first);

/* The same on a device. Close its window's kit. */
Part test_part_on_device(const TestBeam *beam, uint64_t first, Session *session);

#endif
