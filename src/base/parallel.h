#ifndef PERIASTRON_BASE_PARALLEL_H
#define PERIASTRON_BASE_PARALLEL_H

#include "base/caller.h"

/* `worker` is below the caller's n_threads, and no two tasks that run at once share it: use it to
 * pick scratch memory. Worker 0 is the caller's own thread. */
typedef void (*ParallelTask)(void *context, size_t task, unsigned worker);
typedef Status (*FallibleTask)(void *context, size_t task, unsigned worker, Error *err);

/* Runs tasks 0 ... n_tasks - 1, started in that order, and returns when all are done. Where a
 * thread cannot be made, the others take its share. Keep a task well under a second, so that a
 * pause takes hold quickly. */
void parallel_for(const Caller *caller, size_t n_tasks, ParallelTask task, void *context);

/* The same, but no task starts after a failure. Returns that of the earliest task, which does not
 * depend on the threads. */
Status parallel_try(const Caller *caller, size_t n_tasks, FallibleTask task, void *context,
                    Error *err);

#endif
