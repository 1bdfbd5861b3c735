#define VECTOR_BYTES 32
#include "clean/add_rows_vectors.h"

void add_rows_avx2(float *restrict out, size_t count, const float *restrict base,
                   const size_t *offsets, size_t n_rows, float scale)
{
    add_rows_in_vectors(out, count, base, offsets, n_rows, scale);
}
