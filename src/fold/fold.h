#ifndef PERIASTRON_FOLD_FOLD_H
#define PERIASTRON_FOLD_FOLD_H

#include "base/caller.h"
#include "clean/beam.h"
#include "fold/parts.h"
#include "fold/views.h"
#include "telescope/reader.h"

/* Folding an observation at candidates, and refining them. See docs/fold.md. */

/* What is wanted of a fold beside its figure and ephemerides. All zeros ask for nothing. */
typedef struct {
    uint32_t n_times, n_bands; /* For arrival times. */
    bool pfd, archive;
} FoldProducts;

static inline bool fold_products_need_parts(const FoldProducts *products)
{
    return products->n_times > 0 || products->pfd || products->archive;
}

typedef struct {
    /* In. The DM of a series is its own, whatever `start` says. */
    SpinModel start;
    double spin_turns, dm_turns; /* As in FoldReach. */
    bool is_suspect; /* Of being noise or interference, so not worth a hunt for another orbit. */
    const Predictor *predictor; /* From fold_job_follow(), or NULL. */
    FoldParts *parts;           /* The caller's room for them, or NULL. */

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

/* Makes the job fold at a timing model, and refine nothing. The predictor must outlive the job, and
 * is to be freed even after a failure. The data must be on their own clock. */
Status fold_job_follow(FoldJob *job, Predictor *predictor, const TimingModel *model,
                       const Observation *observation, const Caller *caller, Error *err);

/* What folding needs beside a beam. */
EngineBytes fold_bytes(size_t n_channels);

/* Both go through the data twice for every 64 jobs, or as many as memory holds, and again for those
 * that leap to another orbit. A job that the data cannot show is refused on its own, and is no
 * failure. The beam should not be downsampled. */
Status fold_beam(FoldJob *const *jobs, size_t n_jobs, Beam *beam, const Caller *caller, Error *err);
/* For a series, or for channels that no beam holds yet. */
Status fold_files(FoldJob *const *jobs, size_t n_jobs, Reader *reader, BeamOptions options,
                  const Caller *caller, Error *err);

#endif
