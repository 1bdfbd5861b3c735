#include "base/memory.h"
#include "base/parallel.h"
#include "clean/add_rows.h"
#include "fold/sums.h"

#include <string.h>

typedef struct {
    FoldSums *sums;
    size_t n_sums;
    const Part *part;
    VectorLevel vectors;
    size_t *offsets; /* For each worker, room for every channel. */
} Folding;

/* A run's worth of a band's channels, of which only the part's own samples count. */
static void add_band(int32_t *values, const Folding *folding, const FoldCube *cube, FoldRun run,
                     uint32_t band, size_t *offsets)
{
    const Part *part = folding->part;
    const int32_t *delays = cube->channel_delays;
    const uint32_t first = fold_cube_first_channel(cube, band),
                   end = fold_cube_first_channel(cube, band + 1);
    const Level *own = part->window.levels + part->column;
    const int64_t top = run.first + delays[first], bottom = run.first + delays[end - 1];
    if (MIN(top, bottom) >= 0 && MAX(top, bottom) + run.length <= (int64_t)part->count) {
        for (uint32_t c = first; c < end; c++)
            offsets[c - first] = c * part->window.stride + (size_t)(run.first + delays[c]);
        add_levels_for(folding->vectors)(values, run.length, own, offsets, end - first);
        return;
    }
    memset(values, 0, run.length * sizeof *values);
    for (uint32_t c = first; c < end; c++) {
        const int64_t start = run.first + delays[c];
        const Level *row = own + c * part->window.stride;
        for (int64_t i = MAX(-start, 0); i < MIN(run.length, (int64_t)part->count - start); i++)
            values[i] += row[start + i];
    }
}

static void fold_run(const Folding *folding, const FoldSums *sums, FoldRun run, size_t *offsets)
{
    /* Neighbouring samples often share a bin, so several bands take turns. */
    enum { BANDS_AT_ONCE = 4 };
    const FoldCube *cube = sums->cube;
    int64_t *plane = sums->totals + run.plane * fold_plane_size(cube);
    int32_t values[BANDS_AT_ONCE][MAX_RUN_SAMPLES + 16], all_bands[MAX_RUN_SAMPLES] = {0};
    int64_t unused[FOLD_BINS] = {0};
    for (uint32_t first = 0; first < cube->n_bands; first += BANDS_AT_ONCE) {
        int64_t *profiles[BANDS_AT_ONCE];
        for (uint32_t k = 0, band = first; k < BANDS_AT_ONCE; k++, band++) {
            profiles[k] = band < cube->n_bands ? plane + (size_t)band * FOLD_BINS : unused;
            if (band < cube->n_bands)
                add_band(values[k], folding, cube, run, band, offsets);
            else
                memset(values[k], 0, sizeof values[k]);
        }
        for (uint32_t i = 0, phase = run.phase; i < run.length; i++, phase += run.step) {
            int32_t sum = 0;
#pragma GCC unroll 4
            for (uint32_t k = 0; k < BANDS_AT_ONCE; k++) {
                profiles[k][bin_of_phase(phase)] += values[k][i];
                sum += values[k][i];
            }
            all_bands[i] += sum;
        }
    }
    int64_t *steady = plane + (size_t)cube->n_bands * FOLD_BINS;
    for (uint32_t i = 0; i < run.length; i++)
        steady[bin_of_phase(run.steady_phase + i * run.steady_step)] += all_bands[i];
}

/* One slice of one cube. The cubes take turns, so that they find the same samples in the cache. */
static void fold_slice(void *context, size_t task, unsigned worker)
{
    const Folding *folding = context;
    const FoldSums *sums = &folding->sums[task % folding->n_sums];
    const FoldCube *cube = sums->cube;
    const uint32_t slice = (uint32_t)(task / folding->n_sums);
    if (slice >= cube->n_slices)
        return;
    const SampleRange range = fold_range_of(cube, folding->part);
    const int64_t origin = (int64_t)folding->part->first;
    const int64_t end = MIN(range.end, (int64_t)fold_cube_slice_start(cube, slice + 1));
    for (int64_t at = MAX(range.first, (int64_t)fold_cube_slice_start(cube, slice)); at < end;) {
        const FoldRun run = fold_cube_run(cube, at, origin);
        fold_run(folding, sums, run, folding->offsets + worker * folding->part->window.n_channels);
        at = origin + run.first + run.length;
    }
}

Status fold_on_cpu(FoldSums *sums, size_t n_sums, const Part *part, const Caller *caller,
                   Error *err)
{
    Folding folding = {
        sums, n_sums, part, caller->vectors,
        allocate_large(caller->n_threads, part->window.n_channels * sizeof(size_t), err)};
    if (!folding.offsets)
        return STATUS_NO_MEMORY;
    parallel_for(caller, n_sums * MAX_FOLD_SLICES, fold_slice, &folding);
    free_large(folding.offsets);
    return STATUS_OK;
}
