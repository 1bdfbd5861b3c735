#ifndef PERIASTRON_SEARCH_SCREENING_H
#define PERIASTRON_SEARCH_SCREENING_H

#include "base/caller.h"
#include "screen/canary.h"
#include "search/checkpoint.h"

/* Feeds a bank to an engine in batches, and turns what comes back into contenders. */

typedef struct {
    ScreenBatch *batch;
    size_t first_template, n_templates;
    bool has_canary; /* As the last item. */
    double peak_limit, started_s;
} Flight;

typedef struct {
    const PreparedSeries *series;
    const Bank *bank;
    const Caller *caller;
    Shortlist blank; /* With the thresholds, which take a while to find, for these two: */
    double false_alarm;
    uint32_t n_bins;

    SearchState state;
    SearchState trusted; /* As of the last check that the engine passed. */
    Shortlist tentative;

    Engine *engine;       /* Not owned. */
    const Canary *canary; /* NULL for an engine that needs no watching. */
    bool engine_is_proven, engine_is_slow;
    PrecisionFacts facts; /* Once they need more than the engine delivers, replace that. */
    double peak_limit;    /* The floors allow for peaks up to this. */

    Flight flights[2]; /* Oldest first. */
    size_t n_flights, batch_size, n_since_canary;
    double last_landing_s;
} Screening;

/* Takes a zeroed screening, or one that served another series: that saves some set-up. The series
 * needs only its geometry and settings so far, and a mean power above 0 for the first step. */
Status screening_begin(Screening *screening, const PreparedSeries *series, const Bank *bank,
                       const Caller *caller, Error *err);
void screening_close(Screening *screening);

/* Goes on with another engine, or with none. The last one's unfinished batches are forgotten.
 * Unless `is_proven`, one with a canary must pass that before it gets any template. */
void screening_use_engine(Screening *screening, Engine *engine, const Canary *canary,
                          bool is_proven);

/* Keeps the engine busy and takes in one batch. Call it while templates are left. */
Status screening_step(Screening *screening, Error *err);

/* Takes in what is under way and checks the engine, so that `state` can be trusted. */
Status screening_settle(Screening *screening, Error *err);

/* Forgets everything, or what came after the last good check. */
void screening_restart(Screening *screening);
Status screening_roll_back(Screening *screening, Error *err);

/* Accepts the state as it is. */
Status screening_trust(Screening *screening, Error *err);

#endif
