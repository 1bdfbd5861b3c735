#include "staged/legendre.h"

#include <math.h>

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
