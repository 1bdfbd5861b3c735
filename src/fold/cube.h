#ifndef PERIASTRON_FOLD_CUBE_H
#define PERIASTRON_FOLD_CUBE_H

#include "base/status.h"
#include "clean/records.h"
#include "model/spin_model.h"
#include "telescope/earth/retiming.h"
#include "timing/predictor.h"

/* An observation folded with one model: its samples, added up by stretch of time ("slice"), by
 * subband and by pulse phase. Small errors of the model can be undone afterwards by turning each
 * profile, so the data need not be read again for each guess. */

enum { MAX_FOLD_SLICES = 128, MAX_FOLD_BANDS = 32 };

typedef struct {
    /* Bin b covers the phases from b / FOLD_BINS on. */
    float *sums;   /* [n_slices][n_bands][FOLD_BINS] */
    float *counts; /* [n_slices][FOLD_BINS]: how many samples of one channel fell there. */
    SpinModel model;
} FoldPlanes;

typedef struct {
    const Observation *observation;
    /* If not NULL, it gives the phases, and folded.model stands for it as the steady pulsar that is
     * most like it. */
    const Predictor *predictor;
    Retiming retiming; /* That steadied the data, if any did. */
    uint32_t n_slices, n_bands;
    FoldPlanes folded;
    FoldPlanes steady; /* With the orbit left out, and in one band. */
    double slice_centres_s[MAX_FOLD_SLICES];
    double slice_turns[MAX_FOLD_SLICES];        /* The folded model's phase at each. */
    double band_delay_s_per_dm[MAX_FOLD_BANDS]; /* The mean, behind the top of the band. */
    double band_shift_s[MAX_FOLD_BANDS];        /* The mean of those that were removed. */
    int32_t *channel_delays;                    /* In samples. */
    uint64_t longest_run;
} FoldCube;

/* The observation must outlive the cube. STATUS_BAD_VALUE if it cannot show this pulsar. */
Status fold_cube_init(FoldCube *cube, const Observation *observation, const SpinModel *model,
                      const Predictor *predictor, Error *err);

/* The predictor's phase, if there is one and the model is not the cube's steady one. */
double fold_cube_turns(const FoldCube *cube, const SpinModel *model, double time_s);

/* The run that holds a sample, which may lie outside the observation. Runs do not depend on the
 * order or the size of the blocks that are folded. Its `first` is counted from `origin`. */
FoldRun fold_cube_run(const FoldCube *cube, int64_t sample, int64_t origin);

static inline uint32_t bin_of_phase(uint32_t phase)
{
    return phase / (UINT32_MAX / FOLD_BINS + 1);
}

/* Also takes slice = n_slices. */
uint64_t fold_cube_slice_start(const FoldCube *cube, uint32_t slice);

/* Adds and counts a series' samples from `first` on, which should have zero mean. Channels are
 * added by fold/sums.h. */
void fold_cube_add_series(FoldCube *cube, const float *samples, uint64_t first, size_t count);

/* For a series, whose baseline nothing has levelled: gives every slice zero mean. */
void fold_cube_level(FoldCube *cube);

double fold_cube_duration_s(const FoldCube *cube);

/* Band b holds the channels from fold_cube_first_channel(b) up to that of band b + 1. */
uint32_t fold_cube_first_channel(const FoldCube *cube, uint32_t band);

/* Accepts a zeroed cube. */
void fold_cube_free(FoldCube *cube);

#endif
