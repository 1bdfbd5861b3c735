#ifndef PERIASTRON_CLEAN_PASSES_H
#define PERIASTRON_CLEAN_PASSES_H

#include "clean/window.h"

/* The parts of cleaning that touch every sample. The CPU and a device give the same bits, and all
 * decisions are the cleaner's. */

enum { MAX_CHUNKS = 16, MAX_WINDOWS = 16, MAX_BAND_SUMS = 1 << 14 };

/* Spectra that are read at once, and judged in chunks. */
typedef struct {
    /* [count][n_channels], in one of the passes' own arrays; or NULL if they have kept them. */
    const void *spectra;
    size_t number; /* Among the observation's batches. */
    size_t count, n_chunks;
    size_t column;        /* Their place in the window. */
    bool is_new;          /* No pass has seen them yet. */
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

/* Columns to be added up in MAX_LINE_BANDS subbands, or in each channel if there are fewer. */
typedef struct {
    size_t column, count;
    uint32_t factor; /* So many columns make one sum, of which there are at most MAX_BAND_SUMS. */
} BandColumns;

static inline size_t band_sum_count(BandColumns columns)
{
    return (columns.count - 1) / columns.factor + 1;
}

typedef struct CleanPasses CleanPasses;
struct CleanPasses {
    /* Fills the sums. */
    Status (*measure)(CleanPasses *passes, const CleanBatch *batch, Error *err);
    /* Fills the window's columns and the half sums. */
    Status (*normalise)(CleanPasses *passes, const CleanBatch *batch, Error *err);
    /* Zeroes columns: all of them, or with `flags` those of a batch that are flagged. */
    Status (*clear)(CleanPasses *passes, size_t column, size_t count, const bool *flags,
                    Error *err);
    /* Moves on to another of the windows, or the same, and copies columns to its start. Within one
     * window of a device, `count` must not exceed `column`. */
    Status (*slide)(CleanPasses *passes, size_t to_window, size_t column, size_t count, Error *err);
    /* Fills band_sums, a row after the other. Only their total can show a device's fault. */
    Status (*sum_bands)(CleanPasses *passes, BandColumns columns, Error *err);
    void (*close)(CleanPasses *passes);
    Window window;
    cl_mem buffers[MAX_WINDOWS]; /* The window's is one of these. */
    /* For the reader to fill. With two, it can do so while the batch before is cleaned. */
    void *spectra[2];
    int32_t *band_sums;
    bool takes_bytes; /* Else floats. */
};

typedef struct {
    size_t n_channels, batch_length, window_width;
    bool has_bytes;
    bool sums_bands;
    size_t n_windows; /* More than one only on a device, whose buffers are limited in size. */
    /* A device may keep all batches of raw spectra, so many in each of these buffers. */
    size_t n_stores, store_batches;
} PassesShape;

static inline size_t window_stride(size_t width)
{
    return odd_cache_lines(width, sizeof(Level));
}

static inline size_t band_sums_bytes(const PassesShape *shape)
{
    return shape->sums_bands ? sizeof(int32_t) * MAX_LINE_BANDS * MAX_BAND_SUMS : 0;
}

/* What each needs besides the window. */
uint64_t cpu_passes_bytes(const PassesShape *shape);
uint64_t gpu_passes_bytes(const PassesShape *shape);
/* The share of that which lies on the host. */
uint64_t gpu_passes_host_bytes(const PassesShape *shape);

/* After a failure, *passes is NULL or to be closed. */
Status cpu_passes_open(CleanPasses **passes, const PassesShape *shape, const Caller *caller,
                       Error *err);
/* Every result is checked against the CPU's at a few places: STATUS_WRONG_ANSWER if one differs. */
Status gpu_passes_open(CleanPasses **passes, const PassesShape *shape, Session *session,
                       Error *err);

#endif
