/* Included once for each vector level, which first defines:
 *   Vector, LANES              a vector of doubles, and its length
 *   TILE_VECTORS, TILE_BINS    their product is how many totals the registers can hold
 *   splat, multiply_add, square_root, reverse
 *   widen                      loads floats
 *   stream, finish_streams     aligned stores that pass the cache by, and their fence
 *   split, join                load and store neighbouring amplitudes, one in each lane
 *   gather, scatter            the same for element k of LANES rows */
#include "base/inline.h"

#include <math.h>
#include <string.h>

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

#include "exact/loops_fft.h"
#include "exact/loops_sums.h"

/* The place among the stretch's bins of the earliest in `count` columns from `column` on. */
static inline size_t place_in(BinStretch bins, size_t column, size_t count)
{
    return bins.mirrored ? bins.end - column - count : column - bins.first;
}

static inline bool starts_vector(BinStretch bins, size_t column)
{
    return column % LANES == 0 && column + LANES <= bins.end;
}

/* The processor does not foresee the leaps of a woven row. */
enum { PREFETCH_COLUMNS = 8 * GRID_PIECE };

static void powers(double *out, BinStretch bins)
{
    for (size_t column = bins.first; column < bins.end;) {
        const Amplitude *at = bins.row + column_offset(column, bins.n_woven_rows);
        if (column + PREFETCH_COLUMNS < bins.end)
            __builtin_prefetch(at + PREFETCH_COLUMNS * bins.n_woven_rows);
        if (!starts_vector(bins, column)) {
            out[place_in(bins, column++, 1)] = amplitude_power(*at);
            continue;
        }
        Vector re, im;
        split(&re, &im, at);
        const Vector power = re * re + im * im;
        store(out + place_in(bins, column, LANES), bins.mirrored ? reverse(power) : power);
        column += LANES;
    }
}

static inline Vector gain_for(Vector medians, double negligible_power)
{
    const Vector gain = square_root(splat(MEDIAN_NOISE_POWER) / medians);
    const __typeof__(gain > medians) wanted = medians > splat(negligible_power);
    return (Vector)(wanted & (__typeof__(wanted))gain);
}

static void flatten(BinStretch bins, const double *medians, double negligible_power)
{
    for (size_t column = bins.first; column < bins.end;) {
        Amplitude *at = bins.row + column_offset(column, bins.n_woven_rows);
        if (!starts_vector(bins, column)) {
            const double median = medians[place_in(bins, column++, 1)];
            const double gain = gain_for(splat(median), negligible_power)[0];
            *at = (Amplitude){gain * at->re, gain * at->im};
            continue;
        }
        const Vector median = load(medians + place_in(bins, column, LANES));
        const Vector gain = gain_for(bins.mirrored ? reverse(median) : median, negligible_power);
        Vector re, im;
        split(&re, &im, at);
        join(at, gain * re, gain * im);
        column += LANES;
    }
}

#define EXACT_LOOPS                                                                                \
    {                                                                                              \
        {plan, short_ffts_free, rows_forward, columns, rows_inverse}, powers, flatten, pair_lines, \
            add_block                                                                              \
    }
