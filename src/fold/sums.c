#include "fold/sums.h"

#include "base/memory.h"

#include <stdlib.h>

Status fold_sums_init(FoldSums *sums, FoldCube *cube, Error *err)
{
    *sums = (FoldSums){cube, .totals = allocate((cube->n_slices + 2) * fold_plane_size(cube),
                                                sizeof(int64_t), err)};
    return sums->totals ? STATUS_OK : STATUS_NO_MEMORY;
}

void fold_sums_finish(const FoldSums *sums)
{
    const FoldCube *cube = sums->cube;
    const size_t n_folded = (size_t)cube->n_bands * FOLD_BINS;
    for (size_t slice = 0; slice < cube->n_slices; slice++) {
        const int64_t *plane = sums->totals + (slice + 1) * fold_plane_size(cube);
        for (size_t i = 0; i < n_folded; i++)
            cube->folded.sums[slice * n_folded + i] = (float)plane[i] / LEVELS_PER_SIGMA;
        for (size_t bin = 0; bin < FOLD_BINS; bin++)
            cube->steady.sums[slice * FOLD_BINS + bin] =
                (float)plane[n_folded + bin] / LEVELS_PER_SIGMA;
    }
}

void fold_sums_free(FoldSums *sums)
{
    free(sums->totals);
    *sums = (FoldSums){0};
}

SampleRange fold_range_of(const FoldCube *cube, const Part *part)
{
    const int32_t lowest = cube->channel_delays[cube->observation->n_channels - 1];
    return (SampleRange){(int64_t)part->first - MAX(lowest, 0),
                         (int64_t)(part->first + part->count) - MIN(lowest, 0)};
}
