#ifndef PERIASTRON_SCREEN_CPU_SIEVE_H
#define PERIASTRON_SCREEN_CPU_SIEVE_H

#include "model/harmonic.h"

/* Harmonic sums in bytes, which rule out nearly every index without reading a float. */

enum {
    SIEVE_BLOCK = 32, /* Indices in a block. */
    SIEVE_OFF = 256,  /* A limit that nothing reaches. */
};

/* For shuffles: the bin that gives index j its harmonic l, of 16. */
#define BIN(j, l) (char)(((j) * (l) + 8) >> 4)
#define FOUR_BINS(j, l) BIN(j, l), BIN((j) + 1, l), BIN((j) + 2, l), BIN((j) + 3, l)

/* Returns the first block from `block` on in which some index's sum of steps at some level is at
 * least that level's limit, and sets a bit of *passed for each such index. Returns end_block if
 * there is none. May read 64 bytes past the last index. */
typedef uint32_t Sieve(const uint8_t *steps, const unsigned limits[N_LEVELS], uint32_t block,
                       uint32_t end_block, uint32_t *passed);

Sieve sieve_plain, sieve_avx2, sieve_neon;

#endif
