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
/* A narrow peak falls to half within so many samples, and is timed to about as many. Its rhythm is
 * looked for among so many peaks on either side. */
enum { NARROW_SAMPLES = 16, N_NEIGHBOURS = 4 };

typedef struct {
    RobustSpread noise; /* Its sigma is 0 if too little of the block varies. */
    float lowest, highest;
    size_t peak; /* Where in the series the highest sample is. */
} Block;

/* A dropout is often constant, and may fill most of a block. */
static Block measure_block(const float *series, size_t first, size_t count)
{
    const float *samples = series + first;
    Block block = {.lowest = samples[0], .highest = samples[0], .peak = first};
    for (size_t t = 0; t < count; t++) {
        block.lowest = MIN(block.lowest, samples[t]);
        block.highest = MAX(block.highest, samples[t]);
    }
    while (series[block.peak] < block.highest)
        block.peak++;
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

typedef struct {
    float *samples;
    size_t count;
    Block *blocks;
    size_t n_blocks;
    float *scratch; /* These two have room for each block. */
    size_t *peaks;
} Mending;

static bool is_constant(const Block *block)
{
    return block->highest == block->lowest;
}

static float height_of(const Block *block)
{
    return is_constant(block) ? 0 : block->highest - block->noise.centre;
}

static bool is_narrow(const Mending *self, const Block *block)
{
    const float half = block->highest - height_of(block) / 2;
    return self->samples[block->peak - MIN(block->peak, NARROW_SAMPLES)] < half &&
           self->samples[MIN(block->peak + NARROW_SAMPLES, self->count - 1)] < half;
}

/* Whether it lies midway between two others. */
static bool is_in_rhythm(const size_t *peaks, size_t n_peaks, size_t i)
{
    for (size_t before = i - MIN(i, N_NEIGHBOURS); before < i; before++)
        for (size_t after = i + 1; after < MIN(i + 1 + N_NEIGHBOURS, n_peaks); after++)
            if (fabs((double)(peaks[before] + peaks[after]) / 2 - (double)peaks[i]) <
                NARROW_SAMPLES / 2.0)
                return true;
    return false;
}

/* Whether the peaks above a height are sparse, and mostly narrow and at random times, as no
 * pulsar's are. */
static bool are_strays(const Mending *self, float height)
{
    size_t n_peaks = 0, n_narrow = 0, n_in_rhythm = 0;
    for (const Block *block = self->blocks; block < self->blocks + self->n_blocks; block++) {
        if (height_of(block) > height) {
            self->peaks[n_peaks++] = block->peak;
            n_narrow += is_narrow(self, block);
        }
    }
    for (size_t i = 0; i < n_peaks; i++)
        n_in_rhythm += is_in_rhythm(self->peaks, n_peaks, i);
    return 2 * n_peaks < self->n_blocks && 2 * n_narrow > n_peaks && 2 * n_in_rhythm < n_peaks;
}

/* The height that FEWEST_PULSES blocks reach, without those of strays. */
static float find_pulse_height(const Mending *self, float sigma)
{
    for (float ceiling = INFINITY;;) {
        size_t n_below = 0;
        for (const Block *block = self->blocks; block < self->blocks + self->n_blocks; block++)
            if (height_of(block) <= ceiling)
                self->scratch[n_below++] = height_of(block);
        const float height = gsl_stats_float_select(
            self->scratch, 1, n_below, n_below - MIN(FEWEST_PULSES, (n_below + 1) / 2));
        ceiling = height / 2;
        if (!(height > SPIKE_SIGMAS * sigma && isfinite(height) && are_strays(self, ceiling)))
            return height;
    }
}

static size_t mend_blocks(const Mending *self)
{
    float *samples = self->samples;
    Block *blocks = self->blocks;
    const size_t count = self->count, n_blocks = self->n_blocks;
    const float usual_sigma = fill_in_noise(blocks, n_blocks, self->scratch);
    if (!(usual_sigma > 0))
        return 0;
    const float pulse_height = find_pulse_height(self, usual_sigma);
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
            samples[t] =
                samples[t] < least || is_constant(&blocks[b]) ? baseline : MIN(samples[t], most);
        }
    }
    return n_mended;
}

Status mend_series(size_t *n_mended, float *samples, size_t count, Error *err)
{
    const size_t n_blocks = MAX(count / BLOCK, 1);
    const Mending self = {samples,
                          count,
                          allocate(n_blocks, sizeof(Block), err),
                          n_blocks,
                          allocate(n_blocks, sizeof(float), err),
                          allocate(n_blocks, sizeof(size_t), err)};
    const Status status = self.blocks && self.scratch && self.peaks ? STATUS_OK : STATUS_NO_MEMORY;
    *n_mended = 0;
    if (status == STATUS_OK && count > 0) {
        for (size_t b = 0; b < n_blocks; b++)
            self.blocks[b] =
                measure_block(samples, b * BLOCK, b + 1 < n_blocks ? BLOCK : count - b * BLOCK);
        *n_mended = mend_blocks(&self);
    }
    free(self.blocks);
    free(self.scratch);
    free(self.peaks);
    return status;
}
