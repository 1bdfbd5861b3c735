#ifndef PERIASTRON_SCREEN_GPU_TWIDDLES_H
#define PERIASTRON_SCREEN_GPU_TWIDDLES_H

#include "screen/gpu/layout.h"

/* The FFT kernels' tables, worked out in double precision so that no device's sine is relied on. */

typedef struct {
    float real, imaginary;
} Twiddle;

typedef enum {
    TWIDDLES_COLUMNS,     /* For each residue, 8 pairs for each of 33 small FFTs. */
    TWIDDLES_HALF_CIRCLE, /* The lean kernels' instead: half of the roots of order n_rows. */
    TWIDDLES_RESIDUES,    /* The roots of unity of order n_residues. */
    TWIDDLES_ROWS,        /* For each row and each of its three stages: beta^8, ^4, ^2 and ^1. */
    TWIDDLES_LANES,       /* The same powers of the factor that each work item adds to beta. */
    TWIDDLES_LIBRARY,     /* Two tables whose products give every root of order M. */
} TwiddleTable;

size_t twiddles_count(TwiddleTable table, const Layout *layout);
void twiddles_fill(Twiddle *twiddles, TwiddleTable table, const Layout *layout);

#endif
