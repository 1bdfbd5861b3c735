#ifndef PERIASTRON_DEDISPERSE_DEDISPERSE_H
#define PERIASTRON_DEDISPERSE_DEDISPERSE_H

#include "base/caller.h"
#include "clean/cleaner.h"
#include "dedisperse/dm_plan.h"

/* Adds up the channels along the delay of each trial DM. dedisperse/trial_files.h sends the series
 * to a folder, and dedisperse/series_input.h makes one of them ready to search. */

/* A stretch of one trial's series. Delays refer to the highest channel, and each series is as long
 * as the cleaner's observation: channels that have run out count as zero. Noise has zero mean and
 * about unit variance. */
typedef struct {
    size_t trial; /* Its place in the plan. */
    uint64_t first_sample;
    const float *samples;
    size_t count;
} TrialBlock;

typedef struct {
    void *context;
    /* Called from several threads at once, but for each trial in order of time and never twice at
     * once. A failure ends the run. */
    Status (*take)(void *context, const TrialBlock *block, Error *err);
} TrialSink;

typedef enum {
    DEDISPERSE_SUBBANDS, /* Neighbouring trials share sums of neighbouring channels. */
    DEDISPERSE_DIRECT,   /* Channel by channel for each trial: the yardstick. */
} DedisperseMethod;

/* Runs a freshly opened cleaner to its end, in memory that does not depend on the observation's
 * length. For a plan of one trial the methods use the same delays. */
Status dedisperse(Cleaner *cleaner, const DmPlan *plan, DedisperseMethod method,
                  const Caller *caller, const TrialSink *sink, Error *err);

#endif
