#ifndef PERIASTRON_SCREEN_NARROW_H
#define PERIASTRON_SCREEN_NARROW_H

#include "base/vectors.h"
#include "screen/precision.h"

#include <stddef.h>

/* Stores in[j] * scale, rounded to float32 and perhaps on to float16, which must hold it. Every
 * variant gives the same bits. */
typedef void Narrow(void *out, const double *in, size_t count, double scale);
Narrow narrow_to_float, narrow_to_half_plain, narrow_to_half_avx2, narrow_to_half_neon;

Narrow *narrow_for(Precision precision, VectorLevel vectors);

#endif
