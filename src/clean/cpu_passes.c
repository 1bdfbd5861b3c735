#include "base/memory.h"
#include "base/parallel.h"
#include "clean/add_rows.h"
#include "clean/bandpass.h"
#include "clean/bursts.h"
#include "clean/normalise.h"
#include "clean/passes.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    CleanPasses passes;
    Caller caller;
    size_t *row_offsets;
    const CleanBatch *batch;
    size_t column, count; /* Of a slide. */
    BandColumns columns;
} CpuPasses;

static const float *chunk_spectra(const CpuPasses *self, size_t chunk)
{
    return (const float *)self->batch->spectra +
           chunk * CHUNK_LENGTH * self->passes.window.n_channels;
}

static void measure_chunk(void *context, size_t chunk, unsigned worker)
{
    (void)worker;
    const CpuPasses *self = context;
    const CleanBatch *batch = self->batch;
    const size_t n_channels = self->passes.window.n_channels;
    channel_sums_measure(batch->sums + chunk * n_channels, chunk_spectra(self, chunk),
                         chunk_length(batch, chunk), n_channels,
                         batch->is_not_noise + chunk * CHUNK_LENGTH);
}

static void normalise_chunk(void *context, size_t chunk, unsigned worker)
{
    (void)worker;
    const CpuPasses *self = context;
    const CleanBatch *batch = self->batch;
    const Window *window = &self->passes.window;
    const VectorLevel vectors = self->caller.vectors;
    const size_t first = chunk * CHUNK_LENGTH, length = chunk_length(batch, chunk);
    Level *levels = window->levels + batch->column + first;
    normalise_for(vectors)(levels, window->stride, chunk_spectra(self, chunk), length,
                           window->n_channels, batch->scales + chunk * window->n_channels);
    const size_t bounds[] = {0, window->n_channels / 2, window->n_channels};
    for (size_t half = 0; half < 2; half++)
        add_levels_for(vectors)(batch->half_sums + half * batch->count + first, length, levels,
                                self->row_offsets + bounds[half], bounds[half + 1] - bounds[half]);
}

static Status run_on_chunks(CleanPasses *passes, const CleanBatch *batch, ParallelTask task)
{
    CpuPasses *self = (CpuPasses *)passes;
    self->batch = batch;
    parallel_for(&self->caller, batch->n_chunks, task, self);
    return STATUS_OK;
}

static Status measure(CleanPasses *passes, const CleanBatch *batch, Error *err)
{
    (void)err;
    return run_on_chunks(passes, batch, measure_chunk);
}

static Status normalise(CleanPasses *passes, const CleanBatch *batch, Error *err)
{
    (void)err;
    return run_on_chunks(passes, batch, normalise_chunk);
}

static Status clear(CleanPasses *passes, size_t column, size_t count, const bool *flags, Error *err)
{
    (void)err;
    const Window *window = &passes->window;
    for (size_t first = 0, end; first < count; first = end + 1) {
        end = flags ? burst_end(flags, first, count) : count;
        for (size_t c = 0; end > first && c < window->n_channels; c++)
            memset(window->levels + c * window->stride + column + first, 0,
                   (end - first) * sizeof(Level));
    }
    return STATUS_OK;
}

static void slide_row(void *context, size_t channel, unsigned worker)
{
    (void)worker;
    const CpuPasses *self = context;
    Level *row = self->passes.window.levels + self->row_offsets[channel];
    memmove(row, row + self->column, self->count * sizeof *row);
}

static Status slide(CleanPasses *passes, size_t to_window, size_t column, size_t count, Error *err)
{
    (void)to_window, (void)err;
    CpuPasses *self = (CpuPasses *)passes;
    self->column = column;
    self->count = count;
    parallel_for(&self->caller, passes->window.n_channels, slide_row, self);
    return STATUS_OK;
}

static void sum_band(void *context, size_t band, unsigned worker)
{
    (void)worker;
    const CpuPasses *self = context;
    const Window *window = &self->passes.window;
    const BandColumns columns = self->columns;
    const size_t n_bands = MIN(window->n_channels, MAX_LINE_BANDS);
    const size_t first = band * window->n_channels / n_bands,
                 end = (band + 1) * window->n_channels / n_bands;
    int32_t *sums = self->passes.band_sums + band * band_sum_count(columns), fine[CHUNK_LENGTH];
    for (size_t done = 0, count; done < columns.count; done += count) {
        count = MIN(CHUNK_LENGTH, columns.count - done);
        add_levels_for(self->caller.vectors)(fine, count, window->levels + columns.column + done,
                                             self->row_offsets + first, end - first);
        for (size_t start = 0; start < count; start += columns.factor) {
            uint32_t sum = 0;
            for (size_t t = start; t < MIN(start + columns.factor, count); t++)
                sum += (uint32_t)fine[t];
            *sums++ = (int32_t)sum;
        }
    }
}

static Status sum_bands(CleanPasses *passes, BandColumns columns, Error *err)
{
    (void)err;
    CpuPasses *self = (CpuPasses *)passes;
    self->columns = columns;
    parallel_for(&self->caller, MIN(passes->window.n_channels, MAX_LINE_BANDS), sum_band, self);
    return STATUS_OK;
}

static void close_passes(CleanPasses *passes)
{
    free(passes->band_sums);
    free_large(passes->window.levels);
    free_large(passes->spectra[0]);
    free(((CpuPasses *)passes)->row_offsets);
    free(passes);
}

uint64_t cpu_passes_bytes(const PassesShape *shape)
{
    return (uint64_t)shape->batch_length * shape->n_channels * sizeof(float) +
           band_sums_bytes(shape);
}

Status cpu_passes_open(CleanPasses **passes, const PassesShape *shape, const Caller *caller,
                       Error *err)
{
    CpuPasses *self = allocate(1, sizeof *self, err);
    *passes = (CleanPasses *)self;
    if (!self)
        return STATUS_NO_MEMORY;
    const size_t n_channels = shape->n_channels, stride = window_stride(shape->window_width);
    self->caller = *caller;
    self->passes = (CleanPasses){
        measure,
        normalise,
        clear,
        slide,
        sum_bands,
        close_passes,
        .window = {allocate_large(n_channels, stride * sizeof(Level), err),
                   .n_channels = n_channels, .width = shape->window_width, .stride = stride},
        .spectra = {allocate_large(shape->batch_length, n_channels * sizeof(float), err)},
        .band_sums = allocate(band_sums_bytes(shape), 1, err),
    };
    self->row_offsets = allocate(n_channels, sizeof *self->row_offsets, err);
    if (!self->passes.window.levels || !self->passes.spectra[0] || !self->passes.band_sums ||
        !self->row_offsets)
        return STATUS_NO_MEMORY;
    for (size_t c = 0; c < n_channels; c++)
        self->row_offsets[c] = c * stride;
    return STATUS_OK;
}
