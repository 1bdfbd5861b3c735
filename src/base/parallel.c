#include "base/parallel.h"

#include "os/thread.h"

#include <stdatomic.h>

typedef struct {
    const Caller *caller;
    ParallelTask task; /* One of the two is set. */
    FallibleTask fallible_task;
    void *context;
    atomic_size_t next_task, end; /* A failure brings the end forward to its task. */
    atomic_uint n_helpers;
    Mutex failure_lock;
    Status status;
    Error *err;
} Loop;

static void try_task(Loop *loop, size_t task, unsigned worker)
{
    Error err;
    const Status status = loop->fallible_task(loop->context, task, worker, &err);
    if (status == STATUS_OK)
        return;
    mutex_lock(&loop->failure_lock);
    if (task < loop->end) {
        loop->end = task;
        loop->status = status;
        *loop->err = err;
    }
    mutex_unlock(&loop->failure_lock);
}

static void work(Loop *loop, unsigned worker)
{
    for (size_t task = loop->next_task++; task < loop->end; task = loop->next_task++) {
        if (loop->caller->pause)
            loop->caller->pause();
        if (loop->task)
            loop->task(loop->context, task, worker);
        else
            try_task(loop, task, worker);
    }
}

static void help(void *argument)
{
    Loop *loop = argument;
    work(loop, ++loop->n_helpers);
}

static Status run(Loop *loop)
{
    const size_t n_workers = MIN(MIN(loop->caller->n_threads, loop->end), MAX_THREADS);
    Thread helpers[MAX_THREADS - 1];
    size_t n_helpers = 0;
    /* Short tasks may all be taken before the last thread has been made. */
    while (n_helpers + 1 < n_workers && loop->next_task < loop->end &&
           thread_start(&helpers[n_helpers], help, loop))
        n_helpers++;
    work(loop, 0);
    while (n_helpers > 0)
        thread_join(&helpers[--n_helpers]);
    return loop->status;
}

void parallel_for(const Caller *caller, size_t n_tasks, ParallelTask task, void *context)
{
    run(&(Loop){.caller = caller, .task = task, .context = context, .end = n_tasks});
}

Status parallel_try(const Caller *caller, size_t n_tasks, FallibleTask task, void *context,
                    Error *err)
{
    return run(&(Loop){.caller = caller,
                       .fallible_task = task,
                       .context = context,
                       .end = n_tasks,
                       .failure_lock = MUTEX_INITIALIZER,
                       .err = err});
}
