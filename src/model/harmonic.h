#ifndef PERIASTRON_MODEL_HARMONIC_H
#define PERIASTRON_MODEL_HARMONIC_H

#include "model/geometry.h"

/* A sum at level v adds 2^v harmonics. It is named by `index`, the bin of the highest of them. */
enum { N_LEVELS = 5, MAX_HARMONICS = 16 };

/* A sum at level v adds harmonic_bin(index, l) for the first 2^v of these l. */
extern const uint8_t harmonic_sixteenths[MAX_HARMONICS];

static inline uint32_t harmonic_bin(uint32_t index, uint32_t sixteenths)
{
    return (uint32_t)(((uint64_t)index * sixteenths + 8) >> 4);
}

/* The bin of the lowest harmonic: the pulsar's spin. */
static inline uint32_t spin_bin(uint32_t index, uint32_t level)
{
    return harmonic_bin(index, 16U >> level);
}

static inline bool sum_is_searched(const Geometry *geometry, uint32_t index, uint32_t level)
{
    const uint32_t spin = spin_bin(index, level);
    return index >= geometry->edge && index < geometry->end && spin >= geometry->edge &&
           spin < geometry->top;
}

/* The sums of every level at one index. The plain twin of every engine's last stage. */
void harmonic_sums(double sums[N_LEVELS], const double *power, uint32_t index);

#endif
