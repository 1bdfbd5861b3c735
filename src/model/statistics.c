#include "model/statistics.h"

#include <float.h>
#include <gsl/gsl_cdf.h>
#include <math.h>

float single_bin_chance(double false_alarm, uint32_t n_bins)
{
    const volatile float rounded = (float)false_alarm;
    return (float)-expm1(log1p(-(double)rounded) / n_bins);
}

/* By bisection, because GSL's inverse gives up on very small chances. */
double sum_at_chance(double chance, uint32_t level)
{
    if (chance <= 0)
        return INFINITY;
    if (chance >= 1)
        return 0;
    double low = 0, high = 1024;
    for (int step = 0; step < 56; step++) {
        const double middle = 0.5 * (low + high);
        if (gsl_cdf_chisq_Q(2 * middle, 2U << level) > chance)
            low = middle;
        else
            high = middle;
    }
    return high;
}

double sum_significance(double sum, uint32_t level)
{
    const double chance = sum < 1024 ? gsl_cdf_chisq_Q(2 * sum, 2U << level) : 0;
    /* Not above 0, since whether subnormals exist depends on the libraries that are loaded. */
    return chance >= DBL_MIN ? 0.0 - log10(chance) : SATURATED_SIGNIFICANCE;
}
