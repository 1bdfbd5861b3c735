#ifndef PERIASTRON_EXACT_RUNS_H
#define PERIASTRON_EXACT_RUNS_H

#include "model/resample.h"

/* Resampling is nearly a copy: a production template shifts by a sample only a few thousand times.
 * This lists the stretches between, with exactly the indices of resampler_source(). */

/* Output first + j copies input source + j, for j < count. The count is at least 1. */
typedef struct {
    uint32_t first, count, source;
} Run;

/* What is kept of a ResamplerProbe. Private to runs.c. */
typedef struct {
    uint32_t output, source;
    float whole_turns;
    int half_step;
    float slope; /* Of the sine. */
    float place; /* Between the shifts at which the source changes: 0 to 1. */
} RunProbe;

typedef struct {
    Resampler resampler;
    uint32_t end;
    float jitter, speed;
    RunProbe next;
    /* For an eccentric orbit: the delays at the knot before the next output, and at the one after.
     */
    uint32_t knot;
    Wide knot_delays[2];
} RunIterator;

/* Covers outputs first ... end - 1, or as far as n_valid. Cheap, and holds nothing to release. */
RunIterator runs_begin(const Resampler *resampler, uint32_t first, uint32_t end);

bool circular_runs_next(RunIterator *runs, Run *run);
void eccentric_runs_begin(RunIterator *runs);
bool eccentric_runs_next(RunIterator *runs, Run *run);

/* Gives the runs in order, each as long as it can be, and false after the last. */
static inline bool runs_next(RunIterator *runs, Run *run)
{
    return runs->resampler.kind == DELAY_CIRCULAR ? circular_runs_next(runs, run)
                                                  : eccentric_runs_next(runs, run);
}

#endif
