#include "model/robust.h"

#include <gsl/gsl_statistics_float.h>
#include <math.h>

#define SIGMAS_PER_MEDIAN_DEVIATION 1.4826F

float median_of(float *values, size_t count)
{
    return (float)gsl_stats_float_median(values, 1, count);
}

RobustSpread robust_spread(float *values, size_t count)
{
    const float centre = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i] - centre);
    return (RobustSpread){centre, SIGMAS_PER_MEDIAN_DEVIATION * median_of(values, count)};
}
