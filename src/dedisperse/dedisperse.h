#ifndef PERIASTRON_DEDISPERSE_DEDISPERSE_H
#define PERIASTRON_DEDISPERSE_DEDISPERSE_H

#include "clean/beam.h"
#include "dedisperse/tiers.h"
#include "formats/zap_file.h"

/* Streams the series of all trial DMs to the host, in one reading of the files and in memory that
 * does not depend on their length. dedisperse/trial_files.h sends them to a folder. A survey keeps
 * whole series where they are made: see dedisperse/series_batch.h. */

/* A stretch of one trial's series, which is as long as the observation. Noise has zero mean and
 * about unit variance. */
typedef struct {
    size_t trial; /* Its place in the plan. */
    uint64_t first_sample;
    const float *samples;
    size_t count;
} TrialBlock;

typedef struct {
    void *context;
    /* Called before the first block, and again if a device fails and all must start anew. The
     * observation is that after downsampling. The sink's buffers may take room_bytes. May be NULL.
     */
    Status (*begin)(void *context, const Observation *observation, uint64_t room_bytes, Error *err);
    /* Called from several threads at once, but for each trial in order of time and never twice at
     * once. The blocks are the same on every engine. A failure ends the run. */
    Status (*take)(void *context, const TrialBlock *block, Error *err);
    /* If not NULL, the periodic interference that stays in the series is added to it at the end.
     * None is looked for with no_mask, or under a memory limit that leaves no room for it. */
    ZapDraft *lines;
} TrialSink;

/* Of the options, the margins and what is reserved are set here. The method must not downsample. */
Status dedisperse(Reader *reader, const DmPlan *plan, DedisperseMethod method, BeamOptions options,
                  const TrialSink *sink, const Caller *caller, Error *err);

#endif
