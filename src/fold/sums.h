#ifndef PERIASTRON_FOLD_SUMS_H
#define PERIASTRON_FOLD_SUMS_H

#include "clean/window.h"
#include "fold/cube.h"

/* Folding a beam's levels, on the CPU or on a device. The sums are exact, so both give the same.
 * Folding only adds, so each part's own samples are folded wherever their delays put them, and the
 * parts next to it bring the rest of the ragged ends. */
typedef struct {
    FoldCube *cube;
    /* [plane][band][bin]: see FoldRun. One more band holds all channels under the steady model. */
    int64_t *totals;
    uint32_t bin_total; /* From a device. */
} FoldSums;

Status fold_sums_init(FoldSums *sums, FoldCube *cube, Error *err);
/* Puts them in the cube. */
void fold_sums_finish(const FoldSums *sums);
/* Accepts zeroed sums. */
void fold_sums_free(FoldSums *sums);

static inline size_t fold_plane_size(const FoldCube *cube)
{
    return (size_t)(cube->n_bands + 1) * FOLD_BINS;
}

/* The samples at the top of the band to which a part's own ones belong. */
typedef struct {
    int64_t first, end;
} SampleRange;
SampleRange fold_range_of(const FoldCube *cube, const Part *part);

Status fold_on_cpu(FoldSums *sums, size_t n_sums, const Part *part, const Caller *caller,
                   Error *err);

typedef struct GpuFolder GpuFolder;

uint64_t gpu_folder_bytes(size_t n_channels);
/* After a failure, *folder is NULL or to be closed. */
Status gpu_folder_open(GpuFolder **folder, const Window *window, Error *err);
/* After the last part it is STATUS_WRONG_ANSWER unless every level has come into the sums once, and
 * the device has used the same bins as the cube's counts. */
Status fold_on_gpu(GpuFolder *self, FoldSums *sums, const Part *part, Error *err);
/* Accepts NULL. */
void gpu_folder_close(GpuFolder *folder);

#endif
