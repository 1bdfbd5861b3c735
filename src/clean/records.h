#ifndef PERIASTRON_CLEAN_RECORDS_H
#define PERIASTRON_CLEAN_RECORDS_H

/* The sizes and records that the beam's kernels use, from their own definition. */
#include "../../kernels/beam_records.cl"

#include <stdint.h>

/* A cleaned sample, in steps of 1 / LEVELS_PER_SIGMA. */
typedef int16_t Level;

#endif
