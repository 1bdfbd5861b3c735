#ifndef PERIASTRON_SCREEN_CPU_BUTTERFLIES_H
#define PERIASTRON_SCREEN_CPU_BUTTERFLIES_H

/* The FFT's arithmetic, written once for the `Vec` of the including file; see loops_plain.c for
 * what that must define. Each lane is an FFT of its own, so nothing here moves between lanes.
 *
 * A block is a polynomial modulo z^n - w^2. One level splits it into its remainders modulo
 * z^(n/2) - w and z^(n/2) + w, so a whole block has one turn, and results are in bit-reversed
 * order. */

#include "screen/cpu/loops.h"

typedef struct {
    Vec re, im;
} Pair;

/* The turns of a block, its first half, its first quarter and its third quarter. Each of the other
 * parts has the turn of the part before it, times -i. */
typedef struct {
    Pair whole, half, quarter, third_quarter;
} Turns;

INLINE bool is_half(const Plan *plan)
{
    return HAS_HALF && plan->series.sample_bytes == 2;
}

INLINE Pair pair_of(Turn turn)
{
    return (Pair){broadcast(turn.re), broadcast(turn.im)};
}

INLINE Pair multiply(Pair a, Pair b)
{
    return (Pair){subtract_product(a.re * b.re, a.im, b.im), add_product(a.re * b.im, a.im, b.re)};
}

INLINE Pair add_turned(Pair a, Pair b, Pair turn)
{
    return (Pair){subtract_product(add_product(a.re, b.re, turn.re), b.im, turn.im),
                  add_product(add_product(a.im, b.im, turn.re), b.re, turn.im)};
}

/* (a, b) becomes (a + w b, a - w b), where w is the turn, times -i if `second`. */
INLINE void butterfly(Pair *a, Pair *b, const Pair *turn, bool second)
{

    if (HAS_FMA) {
        const Pair sum =
            second ? (Pair){add_product(add_product(a->re, b->re, turn->im), b->im, turn->re),
                            subtract_product(add_product(a->im, b->im, turn->im), b->re, turn->re)}
                   : add_turned(*a, *b, *turn);
        *b = (Pair){twice_less(a->re, sum.re), twice_less(a->im, sum.im)};
        *a = sum;
    } else {
        const Pair turned = multiply(*b, second ? (Pair){turn->im, -turn->re} : *turn);
        *b = (Pair){a->re - turned.re, a->im - turned.im};
        *a = (Pair){a->re + turned.re, a->im + turned.im};
    }
}

/* How many levels to take next, so that a block of eight is left. */
INLINE unsigned levels_for(unsigned log_length)
{
    return log_length == 5 || log_length == 7 ? 2 : 3;
}

/* Memory that a later step needs, fetched a little at each butterfly. */
typedef struct {
    const char *next;
    size_t step;
} Lookahead;

INLINE void look_ahead(Lookahead *ahead)
{
    UNROLL
    for (int line = 0; ahead && line < LOOKAHEAD_LINES; line++) {
        __builtin_prefetch(ahead->next, 0, 2);
        ahead->next += ahead->step;
    }
}

INLINE Pair load_pair(const Pair *in)
{
    return (Pair){in_register(in->re), in_register(in->im)};
}

INLINE void store_pair(Pair *out, Pair value)
{
    out->re = value.re;
    out->im = value.im;
}

/* Points of a block, as Pairs (sample_bytes is 0) or as they are in a tile. */
typedef struct {
    const char *first;
    size_t gap_bytes, sample_bytes;
} Points;

INLINE Pair load_point(Points points, size_t part)
{
    const char *in = points.first + part * points.gap_bytes;
    if (points.sample_bytes == 0)
        return load_pair((const Pair *)in);
    return (Pair){load_stored(in, points.sample_bytes),
                  load_stored(in + LANES * points.sample_bytes, points.sample_bytes)};
}

/* The first two levels, on four points that are `stride` parts apart. */
INLINE void split_in_4(Pair *x, Points points, size_t first, size_t stride, const Turns *turns)
{
    UNROLL
    for (size_t part = first; part < first + 2 * stride; part += stride) {
        x[part] = load_point(points, part);
        x[part + 2 * stride] = load_point(points, part + 2 * stride);
        butterfly(&x[part], &x[part + 2 * stride], &turns->whole, false);
    }
    butterfly(&x[first], &x[first + stride], &turns->half, false);
    butterfly(&x[first + 2 * stride], &x[first + 3 * stride], &turns->half, true);
}

/* The third level, on x[part] and x[part + 1]. */
INLINE void split_quarter(Pair x[8], size_t part, const Turns *turns)
{
    butterfly(&x[part], &x[part + 1], part < 4 ? &turns->quarter : &turns->third_quarter,
              part % 4 == 2);
}

/* Splits a block into 2^n_levels parts of `length` points, `gap` apart. It may be in place. */
INLINE void split_block(Pair *out, size_t gap, Points points, size_t length, unsigned n_levels,
                        const Turns *turns, Lookahead *ahead)
{
    for (const Pair *end = out + length; out < end; out++) {
        Pair x[8];
        split_in_4(x, points, 0, n_levels - 1, turns);
        if (n_levels == 3)
            split_in_4(x, points, 1, 2, turns);
        UNROLL
        for (size_t part = 0; part < (size_t)1 << n_levels; part += 2) {
            if (n_levels == 3)
                split_quarter(x, part, turns);
            store_pair(out + part * gap, x[part]);
            store_pair(out + (part + 1) * gap, x[part + 1]);
        }
        points.first += points.sample_bytes ? 2 * LANES * points.sample_bytes : sizeof(Pair);
        look_ahead(ahead);
    }
}

INLINE void split_in_place(Pair *x, unsigned log_length, const Turns *turns, Lookahead *ahead)
{
    const unsigned n_levels = levels_for(log_length);
    const size_t gap = (size_t)1 << (log_length - n_levels);
    split_block(x, gap, (Points){(const char *)x, gap * sizeof *x, 0}, gap, n_levels, turns, ahead);
}

/* Runs the statement with `known` equal to log_length. For the three lengths from `least` on it is
 * a constant, and so is every address, which saves a fifth of the instructions. */
#define WITH_USUAL_LENGTHS(log_length, least, statement)                                           \
    switch (log_length) {                                                                          \
        CASE_OF_LENGTH(least, statement)                                                           \
        CASE_OF_LENGTH((least) + 1, statement)                                                     \
        CASE_OF_LENGTH((least) + 2, statement)                                                     \
    default: {                                                                                     \
        const unsigned known = (log_length);                                                       \
        statement;                                                                                 \
    }                                                                                              \
    }
#define CASE_OF_LENGTH(value, statement)                                                           \
    case value: {                                                                                  \
        const unsigned known = (value);                                                            \
        statement;                                                                                 \
    } break;

/* Where the first split puts its eight parts. */
INLINE size_t part_gap(unsigned log_length)
{
    return padded_length(log_length, LANES) / 8;
}

/* How often an FFT of this length calls look_ahead(). */
static inline size_t count_butterflies(unsigned log_length)
{
    size_t count = 0;
    for (unsigned left = log_length; left > 0; left -= levels_for(left))
        count += (size_t)1 << (log_length - levels_for(left));
    return count;
}

#endif
