#ifndef PERIASTRON_STAGED_LEGENDRE_H
#define PERIASTRON_STAGED_LEGENDRE_H

#include "base/inline.h"
#include "staged/records.h"

#include <math.h>

/* The Legendre polynomials of orders 1 ... N_ORDERS at u, from -1 to 1, each scaled to an rms of 1,
 * and their derivatives by u. A phase's terms are its parts along these, so the power that an error
 * in them loses is nearly the sum of their squares. */
typedef struct {
    double values[N_ORDERS], slopes[N_ORDERS];
} Legendre;

/* Inline, so that the scales are constants and the half that is not wanted costs nothing. */
INLINE Legendre legendre_at(double u)
{
    Legendre result;
    double before = 1, value = u, slope = 1;
    UNROLL
    for (int order = 1; order <= N_ORDERS; order++) {
        const double scale = sqrt(2 * order + 1);
        result.values[order - 1] = scale * value;
        result.slopes[order - 1] = scale * slope;
        const double next = ((2 * order + 1) * u * value - order * before) * (1.0 / (order + 1));
        slope = u * slope + (order + 1) * value;
        before = value;
        value = next;
    }
    return result;
}

INLINE double legendre_sum(const double *terms, const double *basis)
{
    double sum = 0;
    UNROLL
    for (size_t n = 0; n < N_ORDERS; n++)
        sum += terms[n] * basis[n];
    return sum;
}

/* At the middle of part j of n. */
INLINE Legendre legendre_in_part(size_t j, size_t n)
{
    return legendre_at((2 * (double)j + 1) / (double)n - 1);
}

/* For each of a span's n_points samples. One cycle in the span counts as `bins_per_cycle`. */
void fill_term_effects(TermEffects *effects, size_t n_points, double bins_per_cycle);

#endif
