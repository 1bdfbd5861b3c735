#ifndef PERIASTRON_DEDISPERSE_SERIES_BATCH_H
#define PERIASTRON_DEDISPERSE_SERIES_BATCH_H

#include "clean/beam.h"
#include "dedisperse/sums.h"
#include "dedisperse/tiers.h"

/* The whole series of as many neighbouring trials as memory allows, of any tiers, made in one
 * sweep. They lie where the beam does, and on the host what a device has no room for. For use
 * within one beam_attempt(). Start from zeros, but for the first three fields, or four. */
typedef struct {
    Beam *beam;
    const TierPlan *tiers;
    const Caller *caller;
    size_t n_wanted_trials; /* To hold at once if there is room, even where fewer usually do. */
    size_t first_trial, first_on_host, end_trial; /* What it holds. */
    GpuSums *gpu;
    KeptRows *kept; /* The trials before first_on_host, in order. */
    size_t n_kept;
    float **host_rows;
} SeriesBatch;

/* The least that a batch needs. */
EngineBytes series_batch_bytes(const TierPlan *tiers, const Caller *caller);

/* The end of the batch that would start at first_trial in this place. */
size_t series_batch_end(const TierPlan *tiers, size_t first_trial, BeamPlace place,
                        const Caller *caller);

/* Makes the series from first_trial on, in one sweep, but none from end_trial on. */
Status series_batch_fill(SeriesBatch *batch, size_t first_trial, size_t end_trial,
                         const char *stage, const Caller *reporter, Error *err);

/* Gives the job its samples. Each trial can be taken once, by any thread. */
void series_batch_take(SeriesBatch *batch, size_t trial, SearchJob *job);

/* STATUS_WRONG_ANSWER if a device has not kept the series as they were made. Nothing that was found
 * in them is to be believed before this. */
Status series_batch_check(SeriesBatch *batch, Error *err);

void series_batch_free(SeriesBatch *batch);

#endif
