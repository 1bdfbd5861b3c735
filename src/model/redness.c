#include "model/redness.h"

#include "model/robust.h"
#include <math.h>

enum { NARROWEST_BLOCK = 12 };
#define BLOCK_WIDENING 0.4
/* The power whose chance comes out right despite the level's scatter: a usual threshold. */
#define CALIBRATED_POWER 18.0
/* A cut mean scatters like the plain mean of this share of the bins. */
#define CUT_EFFICIENCY 0.8

/* Every processor has vectors of two. */
typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t PairMask __attribute__((vector_size(16)));

RedSpectrum red_spectrum_for(const Geometry *geometry)
{
    const uint32_t length = next_tuned_length(MAX(geometry->n_samples, 2));
    const uint64_t lowest_searched = (uint64_t)geometry->edge * length / geometry->padded_length;
    return (RedSpectrum){geometry->n_samples, length, length / 2 + 1,
                         (uint32_t)MAX(lowest_searched / 2, 1)};
}

static double sum_of(const float *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += samples[i];
    return sum;
}

size_t baseline_end_samples(size_t count)
{
    return MAX(count / 64, 1);
}

Baseline baseline_between(double first_sum, double last_sum, size_t count)
{
    const size_t n_end = baseline_end_samples(count);
    const double first = first_sum / (double)n_end, last = last_sum / (double)n_end;
    const double slope = (last - first) / (double)MAX(count - n_end, 1);
    return (Baseline){first - slope * (double)(n_end - 1) / 2, slope};
}

Baseline baseline_of(const float *samples, size_t count)
{
    const size_t n_end = baseline_end_samples(count);
    return baseline_between(sum_of(samples, n_end), sum_of(samples + count - n_end, n_end), count);
}

void gain_curve_place_knots(GainCurve *curve, const RedSpectrum *spectrum, const GainCurve *rough)
{
    curve->n_knots = 0;
    for (uint32_t first = spectrum->first_bin, width; first < spectrum->n_bins; first += width) {
        width = MIN(MAX((uint32_t)(first * BLOCK_WIDENING), NARROWEST_BLOCK), WIDEST_BLOCK);
        if (!rough && width == WIDEST_BLOCK && curve->n_knots > 0)
            break;
        if (first + 2 * width > spectrum->n_bins)
            width = spectrum->n_bins - first;
        curve->knots[curve->n_knots++] = (Knot){first, width, 0};
    }
}

double mean_below_power_cut(void)
{
    return 1 - POWER_CUT / expm1(POWER_CUT);
}

static double mean_up_to(const double *powers, size_t count, double cut)
{
    Pair sums = {0};
    PairMask n_dropped = {0};
    for (size_t i = 0; i + 1 < count; i += 2) {
        const Pair pair = *(const Pair *)(powers + i);
        const PairMask is_dropped = pair > cut;
        sums += (Pair)((PairMask)pair & ~is_dropped);
        n_dropped -= is_dropped;
    }
    if (count % 2 && powers[count - 1] > cut)
        n_dropped[0]++;
    else if (count % 2)
        sums[0] += powers[count - 1];
    return (sums[0] + sums[1]) / (double)(count - (size_t)(n_dropped[0] + n_dropped[1]));
}

static double noise_level(double *powers, size_t count)
{
    const double cut_mean = mean_below_power_cut();
    double level = median_of_doubles(powers, count) / MEDIAN_NOISE_POWER;
    for (int round = 0; round < 2; round++)
        level = mean_up_to(powers, count, POWER_CUT * level) / cut_mean;
    return level;
}

/* Against the mean of n bins, noise passes x with the chance (1 + x/n)^-n, and not exp(-x). Padding
 * makes neighbouring bins alike, so they count for less. */
static double scatter_allowance(const RedSpectrum *spectrum, size_t count)
{
    const double n_independent = (double)count * spectrum->n_samples / spectrum->length;
    const double x_over_n = CALIBRATED_POWER / (n_independent * CUT_EFFICIENCY);
    return expm1(x_over_n) / x_over_n;
}

void knot_measure(Knot *knot, double *powers, double negligible_power, const RedSpectrum *spectrum,
                  const GainCurve *rough, double *scratch)
{
    const size_t count = knot->n_bins;
    for (size_t i = 0; i < count; i++)
        scratch[i] = 1;
    if (rough)
        gain_curve_apply(rough, scratch, knot->first_bin, count);
    for (size_t i = 0; i < count; i++)
        powers[i] = powers[i] > negligible_power ? powers[i] * scratch[i] * scratch[i] : 0;
    knot_set_level(knot, noise_level(powers, count), spectrum, rough);
}

void knot_set_level(Knot *knot, double level, const RedSpectrum *spectrum, const GainCurve *rough)
{
    level *= rough ? scatter_allowance(spectrum, knot->n_bins) : 1;
    knot->gain = level > 0 ? 1 / sqrt(level) : 0;
}

static size_t middle_of(const Knot *knot)
{
    return knot->first_bin + knot->n_bins / 2;
}

/* The power of the frequency that the gain follows from a knot to the next. */
static double exponent_after(const Knot *from)
{
    const Knot *to = from + 1;
    if (from->gain == 0 || to->gain == 0)
        return 0;
    return log(to->gain / from->gain) / log((double)middle_of(to) / (double)middle_of(from));
}

void gain_curve_finish(GainCurve *curve, const GainCurve *rough)
{
    /* In the first few bins the noise may well rise faster than it seemed to. */
    if (rough)
        curve->low_exponent = 1 + rough->low_exponent;
    else
        curve->low_exponent = curve->n_knots > 1 ? fmax(exponent_after(curve->knots), 0) : 0;
}

GainPiece gain_curve_piece(const GainCurve *curve, size_t n_below)
{
    const Knot *next = &curve->knots[n_below], *knot = n_below > 0 ? next - 1 : next;
    const uint32_t middle = (uint32_t)middle_of(knot);
    if (n_below == 0)
        return (GainPiece){0, middle, knot->gain, 0, curve->low_exponent};
    GainPiece piece = {middle, middle, knot->gain, 0, 0};
    if (n_below == curve->n_knots)
        return piece;
    const size_t gap = middle_of(next) - middle;
    if (gap < middle / 8) /* Then a line is as good, and much quicker. */
        piece.slope = (next->gain - knot->gain) / (double)gap;
    else
        piece.exponent = exponent_after(knot);
    return piece;
}

static void apply_line(double *values, size_t first, size_t end, GainPiece piece)
{
    const size_t count = end - first;
    Pair leads = (Pair){0, 1} + ((double)first - piece.middle);
    for (size_t i = 0; i + 1 < count; i += 2, leads += 2)
        *(Pair *)(values + i) *= piece.gain + piece.slope * leads;
    if (count % 2)
        values[count - 1] *= piece.gain + piece.slope * leads[0];
}

static void apply_piece(double *values, size_t first, size_t end, GainPiece piece)
{
    if (piece.exponent == 0)
        apply_line(values, first, end, piece);
    else
        for (size_t k = first; k < end; k++)
            values[k - first] *= piece.gain * pow((double)k / piece.middle, piece.exponent);
    if (first == 0 && end > 0)
        values[0] = 0;
}

static size_t count_knots_up_to(const GainCurve *curve, size_t bin)
{
    size_t low = 0;
    for (size_t high = curve->n_knots; low < high;) {
        const size_t probe = (low + high) / 2;
        if (middle_of(&curve->knots[probe]) <= bin)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

void gain_curve_apply(const GainCurve *curve, double *values, size_t first, size_t count)
{
    for (size_t n_below = count_knots_up_to(curve, first), at = first, end; at < first + count;
         n_below++, at = end) {
        const bool is_last = n_below == curve->n_knots;
        end = is_last ? first + count : MIN(middle_of(&curve->knots[n_below]), first + count);
        apply_piece(values + (at - first), at, end, gain_curve_piece(curve, n_below));
    }
}
