/* The loops in the compiler's own vectors, which become SSE2 or NEON. This file also says what
 * each width must define. */
#include "screen/cpu/loops.h"

enum { LANES = 4, HAS_FMA = 0, HAS_HALF = 0, LOOKAHEAD_LINES = 1 };

typedef float Vec __attribute__((vector_size(16), may_alias));
typedef int32_t Ints __attribute__((vector_size(16)));

INLINE Vec broadcast(float value)
{
    return (Vec){value, value, value, value};
}

/* Stops the compiler from loading a value a second time, which costs it a register copy. */
INLINE Vec in_register(Vec value)
{
    return value;
}

INLINE Vec add_product(Vec a, Vec b, Vec c)
{
    return a + b * c;
}

INLINE Vec subtract_product(Vec a, Vec b, Vec c)
{
    return a - b * c;
}

INLINE Vec twice_less(Vec a, Vec b)
{
    return a + a - b;
}

INLINE Vec choose(Ints mask, Vec where_set, Vec elsewhere)
{
    return (Vec)((mask & (Ints)where_set) | (~mask & (Ints)elsewhere));
}

/* The larger as unsigned integers, so that a NaN beats every number. */
INLINE Vec larger_bits(Vec a, Vec b)
{
    typedef uint32_t Unsigned __attribute__((vector_size(16)));
    return choose((Unsigned)a > (Unsigned)b, a, b);
}

/* From float16 or float32, at any alignment. */
INLINE Vec load_stored(const char *in, size_t sample_bytes)
{
    (void)sample_bytes;
    Vec values;
    memcpy(&values, in, sizeof values);
    return values;
}

INLINE void store_stored(char *out, Vec values, size_t sample_bytes)
{
    (void)sample_bytes;
    memcpy(out, &values, sizeof values);
}

/* A store that may pass the caches by. Other threads see it after finish_streaming(). */
INLINE void stream(Vec *out, Vec values)
{
    *out = values;
}

INLINE void finish_streaming(void)
{
}

/* Transposes the square of float32 in x[0], x[2], x[4] ... */
INLINE void transpose_floats(Vec *x)
{
    const Vec low01 = __builtin_shufflevector(x[0], x[2], 0, 4, 1, 5);
    const Vec low23 = __builtin_shufflevector(x[4], x[6], 0, 4, 1, 5);
    const Vec high01 = __builtin_shufflevector(x[0], x[2], 2, 6, 3, 7);
    const Vec high23 = __builtin_shufflevector(x[4], x[6], 2, 6, 3, 7);
    x[0] = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
    x[2] = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
    x[4] = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
    x[6] = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
}

/* Transposes two squares of float16: the low halves of LANES vectors, and their high halves. */
INLINE void transpose_halves(Vec *x)
{
    (void)x;
}

/* Four vectors as bytes, rounded down and at most MAX_STEPS. */
INLINE void store_steps(uint8_t *out, const Vec steps[4])
{
    const Vec most = broadcast(MAX_STEPS);
    Ints counts[4];
    UNROLL
    for (size_t j = 0; j < 4; j++)
        counts[j] = __builtin_convertvector(choose(steps[j] < most, steps[j], most), Ints);
    int32_t flat[4 * LANES];
    memcpy(flat, counts, sizeof flat);
    for (size_t j = 0; j < COUNT_OF(flat); j++)
        out[j] = (uint8_t)flat[j];
}

INLINE void reverse_lanes_of_bytes(uint8_t *out, const uint8_t *in)
{
    uint32_t bytes;
    memcpy(&bytes, in, sizeof bytes);
    bytes = __builtin_bswap32(bytes);
    memcpy(out, &bytes, sizeof bytes);
}

#include "screen/cpu/column_pass.h"
#include "screen/cpu/row_pass.h"

const Loops loops_plain = {LANES, false, transform_columns, transform_rows};
