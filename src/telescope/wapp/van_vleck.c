#include "telescope/wapp/van_vleck.h"

#include <math.h>

enum { MAX_THRESHOLDS = 4, MAX_ITERATIONS = 100 };

/* Outputs run from -count to count, and step at plus and minus each threshold. */
typedef struct {
    unsigned count;
    double threshold[MAX_THRESHOLDS]; /* In units of the input's rms. */
} Quantiser;

static Quantiser quantiser_at(unsigned n_levels, double power)
{
    if (n_levels == 3)
        return (Quantiser){1, {0.612 / sqrt(power)}};
    const double step = 0.534 / sqrt(power);
    return (Quantiser){4, {0.5 * step, 1.5 * step, 2.5 * step, 3.5 * step}};
}

double van_vleck_zero_lag(unsigned n_levels, double power)
{
    const Quantiser quantiser = quantiser_at(n_levels, power);
    double mean_square = 0;
    for (unsigned k = 0; k < quantiser.count; k++)
        mean_square += (2 * k + 1) * erfc(quantiser.threshold[k] / sqrt(2));
    return mean_square / (quantiser.count * quantiser.count);
}

/* Price's theorem: the measured value's derivative by the angle whose sine is the correlation.
 * The angle is from 0 to pi / 2, and the exponent is arranged to stay accurate near the latter. */
static double slope_by_angle(const Quantiser *quantiser, double angle)
{
    const double sine = sin(angle), cosine = cos(angle);
    const double apart = 0.5 / (cosine * cosine), together = 1 / (1 + sine);
    double sum = 0;
    for (unsigned i = 0; i < quantiser->count; i++) {
        for (unsigned k = 0; k <= i; k++) {
            const double a = quantiser->threshold[i], b = quantiser->threshold[k];
            const double pair = exp(-(a - b) * (a - b) * apart - a * b * together) +
                                exp(-(a + b) * (a + b) * apart + a * b * together);
            sum += i == k ? pair : 2 * pair;
        }
    }
    return sum / (PI * quantiser->count * quantiser->count);
}

/* Gauss-Legendre panels, which narrow towards pi / 2, where the slope changes fastest. */
static double measured_at_angle(const Quantiser *quantiser, double angle)
{
    static const double nodes[] = {0.1834346424956498, 0.5255324099163290, 0.7966664774136267,
                                   0.9602898564975363};
    static const double weights[] = {0.3626837833783620, 0.3137066458778873, 0.2223810344533745,
                                     0.1012285362903763};
    static const double edges[] = {0, 0.6, 1, 1.25, 1.4, 1.49, 1.54, PI / 2};
    double sum = 0;
    for (unsigned panel = 0; panel + 1 < COUNT_OF(edges) && edges[panel] < angle; panel++) {
        const double half = (fmin(edges[panel + 1], angle) - edges[panel]) / 2;
        const double middle = edges[panel] + half;
        for (unsigned i = 0; i < COUNT_OF(nodes); i++)
            sum += half * weights[i] *
                   (slope_by_angle(quantiser, middle - half * nodes[i]) +
                    slope_by_angle(quantiser, middle + half * nodes[i]));
    }
    return sum;
}

double van_vleck_measured(unsigned n_levels, double power, double correlation)
{
    const Quantiser quantiser = quantiser_at(n_levels, power);
    return copysign(measured_at_angle(&quantiser, asin(fmin(fabs(correlation), 1))), correlation);
}

double van_vleck_slope(unsigned n_levels, double power, double correlation)
{
    const Quantiser quantiser = quantiser_at(n_levels, power);
    const double angle = asin(fabs(correlation));
    return slope_by_angle(&quantiser, angle) / cos(angle);
}

double van_vleck_power(unsigned n_levels, double zero_lag)
{
    double low = 1e-4, high = 1e20;
    for (int halving = 0; halving < 48; halving++) {
        const double middle = sqrt(low * high);
        if (van_vleck_zero_lag(n_levels, middle) < zero_lag)
            low = middle;
        else
            high = middle;
    }
    return sqrt(low * high);
}

double van_vleck_correlation(unsigned n_levels, double power, double measured)
{
    const Quantiser quantiser = quantiser_at(n_levels, power);
    const double target = fabs(measured);
    if (target >= van_vleck_zero_lag(n_levels, power))
        return copysign(1, measured);

    /* Newton's method, halving the bracket instead whenever a step would leave it. */
    double low = 0, high = PI / 2, angle = 0;
    for (int i = 0; i < MAX_ITERATIONS; i++) {
        const double excess = measured_at_angle(&quantiser, angle) - target;
        if (excess < 0)
            low = angle;
        else
            high = angle;
        const double step = excess / slope_by_angle(&quantiser, angle);
        angle -= step;
        if (!(angle >= low && angle <= high))
            angle = (low + high) / 2;
        else if (fabs(step) < 1e-6) /* What is left is about its square. */
            break;
    }
    return copysign(sin(angle), measured);
}
