#ifndef PERIASTRON_CPU_BUTTERFLIES_H
#define PERIASTRON_CPU_BUTTERFLIES_H

/* The FFT's arithmetic, written once for the `Vec` of the including file; see kernels_plain.c for
 * what that must define. Each lane is an FFT of its own, so nothing here moves between lanes.
 *
 * A block is a polynomial modulo z^n - w^2. One level splits it into its remainders modulo
 * z^(n/2) - w and z^(n/2) + w, so a whole block has one turn, and results are in bit-reversed
 * order. */

#include "cpu/kernels.h"

typedef struct {
    Vec re, im;
} Pair;

/* The turns of a block, its first half, its first quarter and its third quarter. Each of the other
 * parts has the turn of the part before it, times -i. */
typedef struct {
    Pair whole, half, quarter, third_quarter;
} Turns;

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
    const Pair w = second ? (Pair){turn->im, -turn->re} : *turn;
    if (HAS_FMA) {
        const Pair sum =
            second ? (Pair){add_product(add_product(a->re, b->re, turn->im), b->im, turn->re),
                            subtract_product(add_product(a->im, b->im, turn->im), b->re, turn->re)}
                   : add_turned(*a, *b, *turn);
        *b = (Pair){twice_less(a->re, sum.re), twice_less(a->im, sum.im)};
        *a = sum;
    } else {
        const Pair turned = multiply(*b, w);
        *b = (Pair){a->re - turned.re, a->im - turned.im};
        *a = (Pair){a->re + turned.re, a->im + turned.im};
    }
}

/* Two levels, on x[0], x[gap], x[2 gap] and x[3 gap]. */
INLINE void split_in_4(Pair *x, size_t gap, const Turns *turns)
{
    butterfly(&x[0], &x[2 * gap], &turns->whole, false);
    butterfly(&x[gap], &x[3 * gap], &turns->whole, false);
    butterfly(&x[0], &x[gap], &turns->half, false);
    butterfly(&x[2 * gap], &x[3 * gap], &turns->half, true);
}

/* Three levels. */
INLINE void split_in_8(Pair x[8], const Turns *turns)
{
    split_in_4(x, 2, turns);
    split_in_4(x + 1, 2, turns);
    butterfly(&x[0], &x[1], &turns->quarter, false);
    butterfly(&x[2], &x[3], &turns->quarter, true);
    butterfly(&x[4], &x[5], &turns->third_quarter, false);
    butterfly(&x[6], &x[7], &turns->third_quarter, true);
}

/* How many levels to take next, so that a block of eight is left. */
INLINE unsigned levels_for(unsigned log_length)
{
    return log_length == 5 || log_length == 7 ? 2 : 3;
}

/* Memory that a later step needs, fetched a little at each butterfly. */
typedef struct {
    uintptr_t next, step;
} Lookahead;

INLINE void look_ahead(Lookahead *ahead)
{
    UNROLL
    for (int line = 0; line < LOOKAHEAD_LINES; line++) {
        __builtin_prefetch((const void *)ahead->next, 0, 2);
        ahead->next += ahead->step;
    }
}

/* Splits a block into 2^n_levels parts of `gap` points. `out` may be `in`. */
INLINE void split_block(Pair *out, const Pair *in, size_t gap, unsigned n_levels,
                        const Turns *turns, Lookahead *lookahead)
{
    const size_t n_parts = (size_t)1 << n_levels;
    Lookahead ahead = *lookahead;
    for (size_t j = 0; j < gap; j++) {
        Pair x[8];
        UNROLL
        for (size_t part = 0; part < n_parts; part++)
            x[part] = (Pair){in[j + part * gap].re, in[j + part * gap].im};
        if (n_levels == 3)
            split_in_8(x, turns);
        else
            split_in_4(x, 1, turns);
        UNROLL
        for (size_t part = 0; part < n_parts; part++) {
            out[j + part * gap].re = x[part].re;
            out[j + part * gap].im = x[part].im;
        }
        look_ahead(&ahead);
    }
    *lookahead = ahead;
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
