#ifndef PERIASTRON_BASE_PARALLEL_H
#define PERIASTRON_BASE_PARALLEL_H

#include <stddef.h>

enum { MAX_THREADS = 1024 };

/* `worker` is below n_threads, and no two tasks that run at once share it: use it to pick scratch
 * memory. */
typedef void (*ParallelTask)(void *context, size_t task, unsigned worker);

/* Runs tasks 0 ... n_tasks - 1, started in that order, on up to n_threads threads including the
 * caller's, and returns when all are done. Cannot fail: where a thread cannot be made, the others
 * take its share. Keep a task well under a second, so that a suspend takes hold quickly. */
void parallel_for(unsigned n_threads, size_t n_tasks, ParallelTask task, void *context);

/* Every worker calls `gate` before each task, so a gate that sleeps suspends all computing.
 * Set it once, before any work starts. */
void parallel_set_gate(void (*gate)(void));

#endif
