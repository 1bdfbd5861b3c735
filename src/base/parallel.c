#include "base/parallel.h"

#include "os/thread.h"

#include <stdatomic.h>

typedef struct {
    ParallelTask task;
    void *context;
    size_t n_tasks;
    atomic_size_t next_task;
    atomic_uint next_worker;
} Loop;

static void (*task_gate)(void);

static void work(void *argument)
{
    Loop *loop = argument;
    const unsigned worker = atomic_fetch_add(&loop->next_worker, 1);
    for (;;) {
        const size_t task = atomic_fetch_add(&loop->next_task, 1);
        if (task >= loop->n_tasks)
            return;
        if (task_gate)
            task_gate();
        loop->task(loop->context, task, worker);
    }
}

void parallel_for(unsigned n_threads, size_t n_tasks, ParallelTask task, void *context)
{
    Loop loop = {.task = task, .context = context, .n_tasks = n_tasks};
    Thread helpers[MAX_THREADS - 1];
    size_t n_helpers = 0;
    while (n_helpers + 1 < n_threads && n_helpers + 1 < n_tasks && n_helpers + 1 < MAX_THREADS &&
           thread_start(&helpers[n_helpers], work, &loop))
        n_helpers++;
    work(&loop);
    while (n_helpers > 0)
        thread_join(&helpers[--n_helpers]);
}

void parallel_set_gate(void (*gate)(void))
{
    task_gate = gate;
}
