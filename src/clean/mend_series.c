#include "clean/mend_series.h"

#include "base/memory.h"
#include "model/robust.h"

#include <gsl/gsl_statistics_float.h>
#include <math.h>
#include <stdlib.h>

static const float DROPOUT_SIGMAS = 7, SPIKE_SIGMAS = 8;
/* A spike is cut to twice the height that so many blocks reach. */
enum { FEWEST_PULSES = 8 };
enum { BLOCK = 1024, N_DRAWN = 127, FEWEST_DRAWN = 16 };

typedef struct {
    RobustSpread noise; /* Its sigma is 0 if too little of the block varies. */
    float lowest, highest;
} Block;

/* A dropout is often constant, and may fill most of a block. */
static Block measure_block(const float *samples, size_t count)
{
    Block block = {.lowest = samples[0], .highest = samples[0]};
    for (size_t t = 0; t < count; t++) {
        block.lowest = MIN(block.lowest, samples[t]);
        block.highest = MAX(block.highest, samples[t]);
    }
    float drawn[N_DRAWN];
    size_t n_drawn = 0;
    for (size_t i = 0; i < N_DRAWN && count >= N_DRAWN + 3; i++) {
        const float *at = samples + i * (count - 3) / N_DRAWN;
        if (at[0] != at[1] || at[0] != at[2] || at[0] != at[3])
            drawn[n_drawn++] = at[0];
    }
    if (n_drawn >= FEWEST_DRAWN)
        block.noise = robust_spread(drawn, n_drawn);
    return block;
}

/* Gives a constant block the baseline before it, or the first that there is. Returns the usual
 * sigma, or 0. */
static float fill_in_noise(Block *blocks, size_t n_blocks, float *scratch)
{
    size_t n_live = 0;
    float baseline = 0;
    for (size_t b = n_blocks; b-- > 0;) {
        if (blocks[b].noise.sigma > 0) {
            scratch[n_live++] = blocks[b].noise.sigma;
            baseline = blocks[b].noise.centre;
        }
    }
    for (Block *block = blocks; block < blocks + n_blocks; block++)
        baseline = block->noise.centre = block->noise.sigma > 0 ? block->noise.centre : baseline;
    return median_of(scratch, n_live);
}

static size_t mend_blocks(float *samples, size_t count, Block *blocks, size_t n_blocks,
                          float *scratch)
{
    const float usual_sigma = fill_in_noise(blocks, n_blocks, scratch);
    if (!(usual_sigma > 0))
        return 0;
    for (size_t b = 0; b < n_blocks; b++)
        scratch[b] = blocks[b].highest - blocks[b].noise.centre;
    const float pulse_height = gsl_stats_float_select(
        scratch, 1, n_blocks, n_blocks - MIN(FEWEST_PULSES, (n_blocks + 1) / 2));
    size_t n_mended = 0;
    for (size_t b = 0; b < n_blocks; b++) {
        const float baseline = blocks[b].noise.centre,
                    sigma = MAX(blocks[b].noise.sigma, usual_sigma);
        /* Or the samples beside a wide, bright pulse would look like a dropout. */
        const float lowest_baseline =
            MIN(baseline,
                MIN(blocks[b - (b > 0)].noise.centre, blocks[b + (b + 1 < n_blocks)].noise.centre));
        const float least = lowest_baseline - DROPOUT_SIGMAS * sigma;
        const float most = baseline + MAX(SPIKE_SIGMAS * sigma, 2 * pulse_height);
        if (blocks[b].lowest >= least && blocks[b].highest <= most)
            continue;
        for (size_t t = b * BLOCK; t < (b + 1 < n_blocks ? (b + 1) * BLOCK : count); t++) {
            n_mended += samples[t] < least || samples[t] > most;
            samples[t] = samples[t] < least ? baseline : MIN(samples[t], most);
        }
    }
    return n_mended;
}

Status mend_series(size_t *n_mended, float *samples, size_t count, Error *err)
{
    const size_t n_blocks = MAX(count / BLOCK, 1);
    Block *blocks = allocate(n_blocks, sizeof *blocks, err);
    float *scratch = allocate(n_blocks, sizeof *scratch, err);
    const Status status = blocks && scratch ? STATUS_OK : STATUS_NO_MEMORY;
    *n_mended = 0;
    if (status == STATUS_OK && count > 0) {
        for (size_t b = 0; b < n_blocks; b++)
            blocks[b] =
                measure_block(samples + b * BLOCK, b + 1 < n_blocks ? BLOCK : count - b * BLOCK);
        *n_mended = mend_blocks(samples, count, blocks, n_blocks, scratch);
    }
    free(blocks);
    free(scratch);
    return status;
}
