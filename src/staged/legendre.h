#ifndef PERIASTRON_STAGED_LEGENDRE_H
#define PERIASTRON_STAGED_LEGENDRE_H

#include "staged/records.h"

/* The Legendre polynomials of orders 1 ... N_ORDERS at u, from -1 to 1, each scaled to an rms of 1,
 * and their derivatives by u. A phase's terms are its parts along these, so the power that an error
 * in them loses is nearly the sum of their squares. */
typedef struct {
    double values[N_ORDERS], slopes[N_ORDERS];
} Legendre;

Legendre legendre_at(double u);

/* At the middle of part j of n. */
static inline Legendre legendre_in_part(size_t j, size_t n)
{
    return legendre_at((2 * (double)j + 1) / (double)n - 1);
}

/* For each of a span's n_points samples. One cycle in the span counts as `bins_per_cycle`. */
void fill_term_effects(TermEffects *effects, size_t n_points, double bins_per_cycle);

#endif
