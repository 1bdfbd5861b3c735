#ifndef PERIASTRON_DEDISPERSE_SERIES_BATCH_H
#define PERIASTRON_DEDISPERSE_SERIES_BATCH_H

#include "clean/beam.h"
#include "dedisperse/sums.h"
#include "dedisperse/tiers.h"

/* The whole series of as many neighbouring trials as memory allows, made where the beam lies and
 * searched from there. For use within one beam_attempt(). Start from zeros, but for the first three
 * fields. */
typedef struct {
    Beam *beam;
    const TierPlan *tiers;
    const Caller *caller;
    size_t first_trial, end_trial; /* What it holds. */
    TrialRows rows;
    GpuSums *gpu;
    float **host_rows;
} SeriesBatch;

/* The least that a batch needs. */
EngineBytes series_batch_bytes(const TierPlan *tiers, const Caller *caller);

/* How many series of a tier a batch holds in this place. */
size_t series_batch_capacity(const Tier *tier, const TierPlan *tiers, BeamPlace place,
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
