#include "staged/legendre.h"

#include <math.h>

Legendre legendre_at(double u)
{
    Legendre result;
    double before = 1, value = u, slope = 1;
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

void fill_term_effects(TermEffects *effects, size_t n_points, double bins_per_cycle)
{
    for (size_t point = 0; point < n_points; point++) {
        const Legendre basis = legendre_in_part(point, n_points);
        for (size_t n = 0; n < N_TERMS; n++) {
            effects[point].phases[n] =
                (uint32_t)llround(ldexp(basis.values[n + 1], 32 - TERM_BITS));
            effects[point].rates[n] =
                (float)ldexp(2 * basis.slopes[n + 1] * bins_per_cycle, -TERM_BITS);
        }
    }
}
