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

static inline void prefetch_after(const Amplitude *at, BinStretch bins, size_t column)
{
    enum { LINE_BINS = 4 };
    for (size_t bin = 0; bin < LANES && column + PREFETCH_COLUMNS < bins.end; bin += LINE_BINS)
        __builtin_prefetch(at + bin + PREFETCH_COLUMNS * bins.n_woven_rows);
}

static void powers(double *out, BinStretch bins)
{
    for (size_t column = bins.first; column < bins.end;) {
        const Amplitude *at = bins.row + column_offset(column, bins.n_woven_rows);
        prefetch_after(at, bins, column);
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

static inline Vector gain_as_given(Vector gains, double negligible_power)
{
    (void)negligible_power;
    return gains;
}

/* Each bin has one of `values`, from which gain_of() makes its gain. */
INLINE void scale_by(BinStretch bins, const double *values, Vector (*gain_of)(Vector, double),
                     double negligible_power)
{
    for (size_t column = bins.first; column < bins.end;) {
        Amplitude *at = bins.row + column_offset(column, bins.n_woven_rows);
        prefetch_after(at, bins, column);
        if (!starts_vector(bins, column)) {
            const double value = values[place_in(bins, column++, 1)];
            const double gain = gain_of(splat(value), negligible_power)[0];
            *at = (Amplitude){gain * at->re, gain * at->im};
            continue;
        }
        const Vector value = load(values + place_in(bins, column, LANES));
        const Vector gain = gain_of(bins.mirrored ? reverse(value) : value, negligible_power);
        Vector re, im;
        split(&re, &im, at);
        join(at, gain * re, gain * im);
        column += LANES;
    }
}

static void flatten(BinStretch bins, const double *medians, double negligible_power)
{
    scale_by(bins, medians, gain_for, negligible_power);
}

static void scale(BinStretch bins, const double *gains)
{
    scale_by(bins, gains, gain_as_given, 0);
}

/* To 1,024ths, within a million. */
static inline Vector rounded(Vector value)
{
    const Vector whole = splat(0x1.8p42), limit = splat(1e6);
    typedef __typeof__(value < limit) Mask;
    const Mask is_high = value >= limit, is_within = (value > -limit) & ~is_high;
    const Mask bits = ((Mask)value & is_within) | ((Mask)limit & is_high) |
                      ((Mask)-limit & ~(is_high | is_within));
    return ((Vector)bits + whole) - whole;
}

static void scale_and_round(float *parts, BinStretch bins, const double *gains)
{
    for (size_t column = bins.first; column < bins.end;) {
        const Amplitude *at = bins.row + column_offset(column, bins.n_woven_rows);
        prefetch_after(at, bins, column);
        if (!starts_vector(bins, column)) {
            const size_t place = place_in(bins, column++, 1);
            const Amplitude bin = bins.mirrored ? amplitude_conjugate(*at) : *at;
            parts[2 * place] = (float)rounded(splat(gains[place] * bin.re))[0];
            parts[2 * place + 1] = (float)rounded(splat(gains[place] * bin.im))[0];
            continue;
        }
        const size_t place = place_in(bins, column, LANES);
        const Vector gain = load(gains + place);
        Vector re, im;
        split(&re, &im, at);
        Amplitude joined[LANES];
        join(joined, rounded(gain * (bins.mirrored ? reverse(re) : re)),
             rounded(gain * (bins.mirrored ? -reverse(im) : im)));
        for (size_t lane = 0; lane < LANES; lane++) {
            parts[2 * (place + lane)] = (float)joined[lane].re;
            parts[2 * (place + lane) + 1] = (float)joined[lane].im;
        }
        column += LANES;
    }
}

#define EXACT_LOOPS                                                                                \
    {                                                                                              \
        {plan, short_ffts_free, rows_forward, columns, rows_inverse}, powers, flatten, scale,      \
            scale_and_round, pair_lines, add_block                                                 \
    }
