#ifndef PERIASTRON_SEARCH_LADDER_H
#define PERIASTRON_SEARCH_LADDER_H

#include "base/caller.h"
#include "screen/engine.h"
#include "search/search.h"

/* Chooses the engine, and a humbler one after each failure: smaller batches, and then the
 * next in engine_kinds. It lasts for a whole bundle. */
typedef struct Ladder Ladder;

static inline bool status_blames_device(Status status)
{
    return status == STATUS_DEVICE || status == STATUS_DEVICE_MEMORY ||
           status == STATUS_WRONG_ANSWER;
}

/* Starts to open the device in the background. `options` must outlive the ladder. */
Status ladder_open(Ladder **ladder, const EngineOptions *options, const Caller *caller, Error *err);

/* `is_done` says that nothing is left for a later start to know. Accepts NULL. */
void ladder_close(Ladder *ladder, bool is_done);

/* Does not wait for the driver. */
bool ladder_may_use_device(Ladder *ladder);

/* Waits for the device. *session is NULL on the last rung. */
Status ladder_await_session(Ladder *ladder, Session **session, Error *err);

/* The same, but the session may still be opening: it serves only to plan. */
Status ladder_foresee_session(Ladder *ladder, Session **session, Error *err);

/* Goes to the last rung at once, because the device failed as `cause` and err say. */
Status ladder_leave_device(Ladder *ladder, Status cause, Error *err);

/* The same for a failure in the middle of a search that has no humbler kernels. A shortage of
 * memory may be waited out, and after any other failure the kernels are not kept in the cache. */
Status ladder_give_up_kernels(Ladder *ladder, Status cause, Error *err);

/* Whether the device may still whiten and sum the finalists. Does not wait for the driver. */
bool ladder_allows_doubles(Ladder *ladder);

/* It failed at that, as `cause` and err say. Logs one line, and leaves that work to the host for
 * the rest of the bundle. */
Status ladder_give_up_doubles(Ladder *ladder, Status cause, Error *err);

/* Opens the best engine that is left for this series, stepping down as far as it must. */
Status ladder_open_engine(Ladder *ladder, Engine **engine, bool *is_on_device,
                          const ScreenSeries *series, Precision precision, Error *err);

/* One try at an engine on the device that takes guests, with at most n_items in a launch. *engine
 * is NULL if none fits, or if the ladder had to step down. */
Status ladder_open_engine_for_guests(Ladder *ladder, Engine **engine, const ScreenSeries *series,
                                     Precision precision, size_t n_items, Error *err);

/* The device's engine failed as `cause` and err say, and has been closed. Logs one line and returns
 * STATUS_OK if there is a next engine to open. */
Status ladder_step_down(Ladder *ladder, Status cause, bool had_passed_test, Error *err);

/* The device has done work that is now safe on disk. */
void ladder_note_progress(Ladder *ladder);

#endif
