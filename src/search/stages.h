#ifndef PERIASTRON_SEARCH_STAGES_H
#define PERIASTRON_SEARCH_STAGES_H

#include "search/ladder.h"

/* Runs searches in stages for a Searcher, which keeps the plan and the workers for the next series
 * of the same shape. */
typedef struct Stages Stages;

typedef struct {
    SearchJob *job; /* With its samples on the host. They are taken over. */
    const Geometry *geometry;
    uint64_t fingerprint;
    const char *checkpoint_path;
    const SearchHost *host;
    Ladder *ladder;
    const Caller *caller;
    Session *session; /* In a lane, which has no ladder. */
} StagedRun;

/* *stages may be NULL at first. The plan lasts until one for another request or shape is made. */
Status stages_plan(Stages **stages, StagedOutlook *outlook, const StagedRequest *request,
                   const Geometry *geometry, const Caller *caller, Error *err);
Status stages_search(Stages **stages, const StagedRun *run, RowList *rows, Error *err);
/* The same on one of several threads that share a session, for samples that may lie there. It keeps
 * no checkpoint and does not fall back: a failure of the device is returned, and the session stays
 * as it is for the other lanes. */
Status stages_search_in_lane(Stages **stages, SearchJob *job, Session *session, RowList *rows,
                             const Caller *caller, Error *err);
/* Accepts NULL. */
void stages_close(Stages *stages);

#endif
