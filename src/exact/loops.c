#include "exact/loops.h"

#include "base/vectors.h"

#include <math.h>

/* The plain level: pairs of doubles, which every processor's compiler can handle. */
enum { LANES = 2, TILE_VECTORS = 4, TILE_BINS = 2 };
typedef double Vector __attribute__((vector_size(16)));

#define stream store
#define finish_streams() ((void)0)

static inline Vector splat(double value)
{
    return (Vector){value, value};
}

static inline Vector multiply_add(Vector a, Vector b, Vector c)
{
    return a * b + c;
}

static inline Vector square_root(Vector a)
{
    return (Vector){sqrt(a[0]), sqrt(a[1])};
}

static inline Vector widen(const float *values)
{
    return (Vector){values[0], values[1]};
}

static inline Vector reverse(Vector a)
{
    return (Vector){a[1], a[0]};
}

static inline void gather(Vector *re, Vector *im, Amplitude *const *rows, size_t k)
{
    *re = (Vector){rows[0][k].re, rows[1][k].re};
    *im = (Vector){rows[0][k].im, rows[1][k].im};
}

static inline void scatter(Amplitude *const *rows, size_t k, Vector re, Vector im)
{
    rows[0][k] = (Amplitude){re[0], im[0]};
    rows[1][k] = (Amplitude){re[1], im[1]};
}

static inline void split(Vector *re, Vector *im, const Amplitude *at)
{
    *re = (Vector){at[0].re, at[1].re};
    *im = (Vector){at[0].im, at[1].im};
}

static inline void join(Amplitude *at, Vector re, Vector im)
{
    at[0] = (Amplitude){re[0], im[0]};
    at[1] = (Amplitude){re[1], im[1]};
}

#include "exact/loops_body.h"

const ExactLoops *exact_loops(VectorLevel vectors)
{
    static const ExactLoops plain = EXACT_LOOPS;
    return FOR_VECTORS(vectors, &plain, &exact_loops_avx2, &exact_loops_avx512);
}
