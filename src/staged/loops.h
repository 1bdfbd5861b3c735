#ifndef PERIASTRON_STAGED_LOOPS_H
#define PERIASTRON_STAGED_LOOPS_H

#include "staged/worker.h"

/* The CPU's inner routines, compiled for each vector level from loops_body.h. */

enum { CHANNEL_GROUP = 16 };

typedef struct {
    const StagedPlan *plan;
    const Phasor *spectrum;
    float *scratch; /* SCRATCH_FLOATS, for this thread alone. */
} Bench;

enum {
    SCRATCH_FLOATS = LANE_BINS * MOST_HARMONICS * (MOST_HARMONICS + 1) * TILE_LANES,
};

typedef struct {
    /* CHANNEL_GROUP lanes from first_lane on. */
    void (*make_channels)(float *rows, const ChannelRun *run, uint32_t first_lane,
                          const Bench *bench);
    void (*find_seeds)(Seed *seeds, const SeedJob *job, const SeedTemplate *templates,
                       const SeedLayout *layout, const float *rows, const Bench *bench);
    void (*try_offsets)(uint32_t *keys, const Survivor *survivors, size_t count, const Step *step,
                        const float *rows, const Bench *bench);
} StagedLoops;

extern const StagedLoops staged_loops_plain, staged_loops_avx2, staged_loops_avx512;

#endif
