#ifndef PERIASTRON_FOLD_FOLD_H
#define PERIASTRON_FOLD_FOLD_H

#include "clean/clean_options.h"
#include "fold/views.h"
#include "telescope/reader.h"

/* Folding an observation at candidates, and refining them. See docs/fold.md. */

typedef struct {
    /* In. The DM of a series is its own, whatever `start` says. */
    SpinModel start;
    double spin_turns, dm_turns; /* As in FoldReach. */

    /* Out. */
    bool is_folded;
    Error refusal; /* Why not. */
    FoldFit fit;
    FoldViews views;
    Observation observation; /* Without channel_mhz. */
    /* The highest and the lowest channel's centre. Arrival times refer to the first, which is 0 if
     * they refer to an infinite or an unknown frequency. */
    double top_mhz, bottom_mhz;
} FoldJob;

typedef struct {
    CleanOptions cleaning; /* Its n_threads counts for all the work. Nothing is downsampled. */
    /* May be NULL. Called on the caller's thread; false ends the work with STATUS_STOPPED. */
    bool (*keep_going)(void *context, double fraction_done);
    void *context;
} FoldOptions;

/* Reads the observation twice for every 64 jobs, in memory that does not depend on its length. A
 * job that the data cannot show is refused on its own, and is no failure. */
Status fold_jobs(FoldJob *const *jobs, size_t n_jobs, Reader *reader, const FoldOptions *options,
                 Error *err);

#endif
