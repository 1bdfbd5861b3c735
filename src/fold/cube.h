#ifndef PERIASTRON_FOLD_CUBE_H
#define PERIASTRON_FOLD_CUBE_H

#include "base/status.h"
#include "model/spin_model.h"
#include "telescope/observation.h"

/* An observation folded with one model: its samples, added up by stretch of time ("slice"), by
 * subband and by pulse phase. Small errors of the model can be undone afterwards by turning each
 * profile, so the data need not be read again for each guess. */

enum { FOLD_BINS = 128, MAX_FOLD_SLICES = 128, MAX_FOLD_BANDS = 32 };

typedef struct {
    /* Bin b covers the phases from b / FOLD_BINS on. */
    float *sums;   /* [n_slices][n_bands][FOLD_BINS] */
    float *counts; /* [n_slices][FOLD_BINS]: how many samples of one channel fell there. */
    SpinModel model;
} FoldPlanes;

typedef struct {
    const Observation *observation;
    uint32_t n_slices, n_bands;
    FoldPlanes folded;
    FoldPlanes steady; /* With the orbit left out, and in one band. */
    double slice_centres_s[MAX_FOLD_SLICES];
    double slice_turns[MAX_FOLD_SLICES];        /* The folded model's phase at each. */
    double band_delay_s_per_dm[MAX_FOLD_BANDS]; /* The mean, behind the top of the band. */
    double band_shift_s[MAX_FOLD_BANDS];        /* The mean of those that were removed. */
    int64_t *channel_delays;                    /* In samples. */
} FoldCube;

/* The observation must outlive the cube. STATUS_BAD_VALUE if it cannot show this pulsar. */
Status fold_cube_init(FoldCube *cube, const Observation *observation, const SpinModel *model,
                      Error *err);

/* How many floats of scratch fold_cube_add() needs for `count` samples. */
size_t fold_cube_scratch_length(const FoldCube *cube, size_t count);

/* Adds the samples from `first` on, of which channel c's start at channels[c * stride]. They should
 * have zero mean. Blocks may come in any order and size. */
void fold_cube_add(FoldCube *cube, const float *channels, size_t stride, uint64_t first,
                   size_t count, float *scratch);

/* For a series, whose baseline nothing has flattened: gives every slice zero mean. */
void fold_cube_level(FoldCube *cube);

double fold_cube_duration_s(const FoldCube *cube);

/* Band b holds the channels from fold_cube_first_channel(b) up to that of band b + 1. */
uint32_t fold_cube_first_channel(const FoldCube *cube, uint32_t band);

/* Accepts a zeroed cube. */
void fold_cube_free(FoldCube *cube);

#endif
