#ifndef PERIASTRON_CLEAN_PASSES_H
#define PERIASTRON_CLEAN_PASSES_H

#include "clean/window.h"

/* The parts of cleaning that touch every sample. The CPU and a device give the same bits, and all
 * decisions are the cleaner's. */

enum { MAX_CHUNKS = 16 };

/* Spectra that are read at once, and judged in chunks. */
typedef struct {
    const void *spectra; /* [count][n_channels], in one of the passes' own arrays. */
    size_t count, n_chunks;
    size_t column;        /* Their place in the window. */
    bool is_second_look;  /* They have been measured before. */
    bool *is_not_noise;   /* [count]: what is not to be measured. */
    ChannelSums *sums;    /* [n_chunks][n_channels] */
    ChannelScale *scales; /* Likewise. */
    int32_t *half_sums;   /* [2][count]: of the upper and the lower half of the band. */
} CleanBatch;

/* The last chunk also takes what is left over. */
static inline size_t chunk_length(const CleanBatch *batch, size_t chunk)
{
    return chunk + 1 < batch->n_chunks ? CHUNK_LENGTH : batch->count - chunk * CHUNK_LENGTH;
}

typedef struct CleanPasses CleanPasses;
struct CleanPasses {
    /* Fills the sums. */
    Status (*measure)(CleanPasses *passes, const CleanBatch *batch, Error *err);
    /* Fills the window's columns and the half sums, for the batch that was measured last. */
    Status (*normalise)(CleanPasses *passes, const CleanBatch *batch, Error *err);
    /* Zeroes columns: all of them, or with `flags` those of a batch that are flagged. */
    Status (*clear)(CleanPasses *passes, size_t column, size_t count, const bool *flags,
                    Error *err);
    /* Copies columns to the window's start. On a device, `count` must not exceed `column`. */
    Status (*slide)(CleanPasses *passes, size_t column, size_t count, Error *err);
    void (*close)(CleanPasses *passes);
    Window window;
    /* For the reader to fill. With two, it can do so while the batch before is cleaned. */
    void *spectra[2];
    bool takes_bytes; /* Else floats. */
};

typedef struct {
    size_t n_channels, batch_length, window_width;
    bool has_bytes;
} PassesShape;

/* An odd number of cache lines, so that rows do not compete for the same places in a cache. */
static inline size_t window_stride(size_t width)
{
    return ((width + 31) / 32 | 1) * 32;
}

/* What each needs besides the window. */
uint64_t cpu_passes_bytes(const PassesShape *shape);
uint64_t gpu_passes_bytes(const PassesShape *shape);

/* After a failure, *passes is NULL or to be closed. */
Status cpu_passes_open(CleanPasses **passes, const PassesShape *shape, const Caller *caller,
                       Error *err);
/* Every result is checked against the CPU's at a few places: STATUS_WRONG_ANSWER if one differs. */
Status gpu_passes_open(CleanPasses **passes, const PassesShape *shape, Session *session,
                       Error *err);

#endif
