/* Included once for each vector level, which first defines:
 *   Vector, LANES              a vector of doubles, and its length
 *   TILE_VECTORS, TILE_BINS    their product is how many totals the registers can hold
 *   splat, multiply_add, square_root, reverse
 *   widen                      loads floats
 *   split, join                load and store neighbouring amplitudes, one in each lane
 *   gather, scatter            the same for element k of LANES rows */
#include <math.h>
#include <string.h>

#define UNROLLED _Pragma("GCC unroll 16")
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A complex number in each lane. */
typedef struct {
    Vector re, im;
} Point;

static inline Vector load(const double *at)
{
    Vector values;
    memcpy(&values, at, sizeof values);
    return values;
}

static inline void store(double *at, Vector values)
{
    memcpy(at, &values, sizeof values);
}

static inline double add_lanes(Vector values)
{
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += values[lane];
    return sum;
}

static inline Point plus(Point a, Point b)
{
    return (Point){a.re + b.re, a.im + b.im};
}

static inline Point minus(Point a, Point b)
{
    return (Point){a.re - b.re, a.im - b.im};
}

static inline Point times(Point a, Point b)
{
    return (Point){multiply_add(a.re, b.re, -(a.im * b.im)), multiply_add(a.re, b.im, a.im * b.re)};
}

static inline Point turned(Point a, Amplitude by)
{
    return times(a, (Point){splat(by.re), splat(by.im)});
}

#include "exact/kernels_fft.h"
#include "exact/kernels_sums.h"

/* The lowest address among the LANES bins from the i-th on. */
static inline Amplitude *lanes_at(BinStretch bins, size_t i)
{
    return bins.step > 0 ? bins.at + i : bins.at - i - (LANES - 1);
}

static void powers(double *out, BinStretch bins)
{
    size_t i = 0;
    for (; i + LANES <= bins.count; i += LANES) {
        Vector re, im;
        split(&re, &im, lanes_at(bins, i));
        const Vector power = re * re + im * im;
        store(out + i, bins.step > 0 ? power : reverse(power));
    }
    for (; i < bins.count; i++)
        out[i] = amplitude_power(bins.at[(ptrdiff_t)i * bins.step]);
}

static inline Vector gain_for(Vector medians, double negligible_power)
{
    const Vector gain = square_root(splat(MEDIAN_NOISE_POWER) / medians);
    const __typeof__(gain > gain) wanted = medians > splat(negligible_power);
    return (Vector)(wanted & (__typeof__(wanted))gain);
}

static void flatten(BinStretch bins, const double *medians, double negligible_power)
{
    size_t i = 0;
    for (; i + LANES <= bins.count; i += LANES) {
        const Vector in_order = load(medians + i);
        const Vector gain =
            gain_for(bins.step > 0 ? in_order : reverse(in_order), negligible_power);
        Vector re, im;
        split(&re, &im, lanes_at(bins, i));
        join(lanes_at(bins, i), gain * re, gain * im);
    }
    for (; i < bins.count; i++) {
        Amplitude *bin = bins.at + (ptrdiff_t)i * bins.step;
        const double gain = gain_for(splat(medians[i]), negligible_power)[0];
        *bin = (Amplitude){gain * bin->re, gain * bin->im};
    }
}

#define EXACT_KERNELS                                                                              \
    {                                                                                              \
        {plan, short_ffts_free, rows_forward, columns, rows_inverse}, powers, flatten, fold_block, \
            add_block                                                                              \
    }
