#ifndef PERIASTRON_EXACT_LOOPS_H
#define PERIASTRON_EXACT_LOOPS_H

#include "exact/grid.h"

/* The inner loops, written once in loops_body.h and compiled for each vector level. */

/* The direct sums take the series as blocks of lines. A block is paired line by line about its
 * middle. */
enum { LINE_SAMPLES = 16, PAIRED_LINES = 64, BLOCK_LINES = 2 * PAIRED_LINES };

typedef struct {
    _Alignas(64) double sums[LINE_SAMPLES];
    double differences[LINE_SAMPLES];
} LinePair;

/* One bin's sum under way. Each place in a line has its own total. */
typedef struct {
    _Alignas(64) double total_re[LINE_SAMPLES];
    double total_im[LINE_SAMPLES];
    Amplitude weights[PAIRED_LINES]; /* The phase of each line after a block's middle. */
    Amplitude phase, phase_step;     /* Of the block's middle. */
} BinSum;

typedef struct {
    GridPasses passes;
    void (*powers)(double *powers, BinStretch bins);
    /* Scales each bin by sqrt(ln 2 / median), or by 0 where that median is negligible. */
    void (*flatten)(BinStretch bins, const double *medians, double negligible_power);
    /* As grid_scale() and grid_scale_and_round(), with a gain for each bin. */
    void (*scale)(BinStretch bins, const double *gains);
    void (*scale_and_round)(float *parts, BinStretch bins, const double *gains);
    /* Returns the sum of the block's samples. */
    double (*pair_lines)(LinePair *pairs, const double *const *lines);
    /* Adds a block to each sum and steps its phase. Prefetches a block's worth from `ahead`. */
    void (*add_block)(BinSum *sums, size_t n_sums, const LinePair *pairs, const double *ahead);
} ExactLoops;

const ExactLoops *exact_loops(VectorLevel vectors);

extern const ExactLoops exact_loops_avx2, exact_loops_avx512;

/* A short complex FFT by decimation in frequency, of length 2^n or 3 * 2^n. */
typedef struct {
    size_t length;
    Amplitude *twiddles; /* Stage after stage, radix - 1 for each butterfly. */
    uint32_t *places;    /* Where each bin ends up. */
} ShortFft;

typedef struct {
    ShortFft row, column;
} ShortFfts;

static inline size_t short_fft_radix(size_t length)
{
    return length % 3 == 0 ? 3 : __builtin_ctzll(length) % 2 ? 2 : 4;
}

enum { WOVEN_ROWS = 8 };

/* Sets grid->plans to ShortFfts, for vectors of n_lanes doubles. */
Status short_ffts_plan(Grid *grid, size_t n_lanes, Error *err);
void short_ffts_free(void *plans);

#endif
