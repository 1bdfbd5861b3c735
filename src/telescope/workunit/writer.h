#ifndef PERIASTRON_TELESCOPE_WORKUNIT_WRITER_H
#define PERIASTRON_TELESCOPE_WORKUNIT_WRITER_H

#include "formats/workunit.h"
#include "telescope/observation.h"

/* Turning a series into a work unit of 4 or 8 bits, a piece at a time. */

/* Sample x, in standard deviations, is stored as x * levels_per_sigma + zero, rounded and cut to
 * the range from lowest to highest. */
typedef struct {
    float levels_per_sigma, zero, lowest, highest;
} Quantiser;

Quantiser workunit_quantiser(unsigned bits);

/* Its scale makes Gaussian noise read back with unit variance. STATUS_BAD_VALUE for a series that
 * no work unit can hold. */
Status workunit_describe(WorkunitHeader *header, const Observation *origin, double dm,
                         unsigned bits, Error *err);

/* The same bits on every processor. */
double sum_of_squares(const float *samples, size_t count);

/* Writes count bytes, or at 4 bits half as many from an even count. Every variant gives the same
 * bytes. */
typedef void PackSamples(uint8_t *restrict bytes, const float *restrict samples, size_t count,
                         unsigned bits, const Quantiser *quantiser);

PackSamples pack_samples_plain, pack_samples_avx2;

#endif
