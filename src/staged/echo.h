#ifndef PERIASTRON_STAGED_ECHO_H
#define PERIASTRON_STAGED_ECHO_H

#include "staged/track.h"

#include <complex.h>

/* What the spectrum holds along a track. */

enum { ECHO_BLOCKS = 64 };

/* Each harmonic with the track's phase undone, in blocks of time. In noise, the sum of a harmonic's
 * blocks has a mean power of 1. */
typedef struct {
    Track track;
    size_t n_harmonics; /* Those below the Nyquist frequency. */
    double complex blocks[MOST_HARMONICS][ECHO_BLOCKS];
} Echo;

/* CMPLX, which glibc keeps from clang. */
static inline double complex complex_of(double re, double im)
{
    return __builtin_complex(re, im);
}

/* The track's span must be 1 over a power of two. The echo is the same on every machine. */
Status echo_measure(Echo *echo, const Track *track, const Phasor *spectrum, size_t n_bins,
                    Error *err);

#endif
