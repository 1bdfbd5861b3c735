#include "screen/margin.h"

#include <math.h>

Margin margin_for(Precision precision, double peak_power)
{
    /* One rounding to float16, or sixteen to float32 in a row. */
    const double unit = precision == PRECISION_COARSE ? 0x1p-11 : 0x1p-20;
    return (Margin){.absolute = unit * sqrt(16 + peak_power / 4), .relative = 2 * unit};
}

static double absolute_error(Margin margin, uint32_t level)
{
    return margin.absolute * sqrt(1U << level);
}

double margin_low(Margin margin, double sum, uint32_t level)
{
    const double root = fmax(0, sqrt(sum) * (1 - margin.relative) - absolute_error(margin, level));
    return root * root;
}

double margin_high(Margin margin, double sum, uint32_t level)
{
    const double root = (sqrt(sum) + absolute_error(margin, level)) / (1 - margin.relative);
    return root * root;
}
