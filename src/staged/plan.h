#ifndef PERIASTRON_STAGED_PLAN_H
#define PERIASTRON_STAGED_PLAN_H

#include "base/caller.h"
#include "staged/request.h"
#include "staged/steps.h"

/* All that a search in stages does, decided from the request and the series' shape alone. */

/* Some tiles of one sweep, whose seeds compete with each other and go through the steps together.
 */
typedef struct {
    uint32_t sweep, first_tile, n_tiles;
    SeedLayout layout;
    uint32_t first_template, n_templates, n_jobs, n_seeds;
    double work;
} Stretch;

enum {
    MOST_SWEEPS = 10,
    MOST_JOBS = 8192,
    MOST_SEEDS = 1 << 16,
};

/* The typical size of each term in the population, in seconds rms. */
typedef struct {
    double terms_s[N_TERMS];
} TermScales;

typedef struct {
    StagedRequest request;
    SweepScope scope;
    uint32_t length; /* Of the FFT: the samples, and a few zeros. */
    uint32_t n_bins;
    double lowest_bin, highest_bin, n_listed_bins; /* Spins; and the bins that a result claims. */
    StepShape channels;
    Sweep sweeps[MOST_SWEEPS];
    Steps steps[MOST_SWEEPS];
    size_t n_sweeps;
    Stretch *stretches;
    size_t n_stretches;
    double work;                                       /* FFTs of SEED_POINTS in the first stage. */
    double coverage, coherent_coverage, fitting_share; /* As in StagedOutlook. */
    TermScales scales;
    TermEffects seed_effects[SEED_POINTS];
    Phasor turns[N_TURNS], roots[2 * MOST_POINTS];
} StagedPlan;

Status staged_plan_make(StagedPlan **made, const StagedRequest *request, const Geometry *geometry,
                        const Caller *caller, Error *err);
/* Accepts NULL. */
void staged_plan_free(StagedPlan *plan);

/* Fills stretch->n_jobs of them. */
void stretch_jobs(SeedJob *jobs, const StagedPlan *plan, const Stretch *stretch);

/* An odd number of cache lines, so that the rows do not compete for one set. */
static inline uint32_t seed_row_length(uint32_t n_tiles, uint32_t margin)
{
    return 16 * ((n_tiles * TILE_LANES + 2 * margin + 16) / 16 | 1);
}

static inline size_t channel_floats(const StepShape *shape)
{
    return (size_t)2 * shape->n_points * shape->row_length;
}

static inline size_t layout_floats(const SeedLayout *layout)
{
    return (size_t)4 * transforms_per_lane(layout->n_harmonics) * layout->n_points *
           layout->row_length;
}

#endif
