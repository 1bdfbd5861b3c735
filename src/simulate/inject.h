#ifndef PERIASTRON_SIMULATE_INJECT_H
#define PERIASTRON_SIMULATE_INJECT_H

#include "base/caller.h"
#include "model/series.h"
#include "simulate/pulse_train.h"
#include "telescope/reader_options.h"

/* The standard deviation of the white noise, from the differences between neighbouring samples, so
 * that neither a wandering baseline nor spikes count. 0 for a constant series. */
double series_white_sigma(const Series *series);

/* Adds the pulsar, with its signal-to-noise ratio taken against series_white_sigma(). Its DM plays
 * no part. A constant series is STATUS_BAD_VALUE. */
Status series_inject(Series *series, const Observation *facts, const SimulatedPulsar *pulsar,
                     Error *err);

/* Copies a series file with the pulsar added, to a .dat or .tim, or from a work unit to one of at
 * least its depth. That keeps its header, and the seed decides how its samples are rounded. */
Status inject_into_file(const char *output_path, const char *input_path,
                        const ReaderOptions *reading, const SimulatedPulsar *pulsar, uint32_t seed,
                        const Caller *caller, Error *err);

#endif
