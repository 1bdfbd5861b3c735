#ifndef PERIASTRON_SCREEN_CPU_SUMS_H
#define PERIASTRON_SCREEN_CPU_SUMS_H

#include "screen/cpu/transform.h"

#include <stdatomic.h>

/* A batch that several threads add hits to. */
typedef struct {
    ScreenBatch *batch;
    atomic_size_t n_found; /* Past MAX_BATCH_HITS, the hits were dropped. */
} HitSink;

/* The scale for Workspace.steps that suits these floors. */
float steps_per_power_for(const float floors[N_LEVELS]);

/* Adds every sum above the item's floors, from the spectrum that was last run in the workspace
 * with that scale. Stops early once the sink has overflowed. */
void find_hits(HitSink *sink, uint32_t item, const Geometry *geometry, const Transform *transform,
               const Workspace *workspace);

#endif
