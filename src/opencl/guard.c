#include "opencl/guard.h"

#include "base/memory.h"
#include "base/parse.h"
#include "os/clock.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

static const double WORK_DEADLINE_S = 30, BUILD_DEADLINE_S = 300, CLOSE_DEADLINE_S = 0.5;
static const double TICK_S = 0.25, IDLE_S = 3600;
static const double SHORTEST_JUMP_S = 2e-4, LEAST_SHARE = 0.005;

struct Guard {
    Thread thread;
    Mutex lock;
    Condition changed;
    GuardedJob job; /* NULL when idle. */
    void *argument;
    Status status;
    Error err;
    bool is_closing, is_lost;
    double deadlines_s[3];
};

static void serve(void *argument)
{
    Guard *guard = argument;
    mutex_lock(&guard->lock);
    while (!guard->is_closing) {
        const GuardedJob job = guard->job;
        if (!job) {
            condition_wait(&guard->changed, &guard->lock, IDLE_S);
            continue;
        }
        mutex_unlock(&guard->lock);
        const Status status = job(guard->argument, &guard->err);
        mutex_lock(&guard->lock);
        guard->status = status;
        guard->job = NULL;
        condition_wake_all(&guard->changed);
    }
    mutex_unlock(&guard->lock);
}

Status guard_open(Guard **guard, Error *err)
{
    static const char variable[] = "PERIASTRON_DEVICE_DEADLINE";
    Guard fresh = {.lock = MUTEX_INITIALIZER,
                   .changed = CONDITION_INITIALIZER,
                   .deadlines_s = {WORK_DEADLINE_S, BUILD_DEADLINE_S, CLOSE_DEADLINE_S}};
    const char *setting = getenv(variable);
    if (setting && *setting) {
        TRY(parse_real(&fresh.deadlines_s[DEADLINE_WORK], setting, variable, 0.1, 1e6, err));
        fresh.deadlines_s[DEADLINE_BUILD] = fresh.deadlines_s[DEADLINE_WORK];
    }
    if (!(*guard = allocate(1, sizeof fresh, err)))
        return STATUS_NO_MEMORY;
    **guard = fresh;
    if (thread_start(&(*guard)->thread, serve, *guard))
        return STATUS_OK;
    free(*guard);
    *guard = NULL;
    return fail(err, STATUS_DEVICE, "no thread could be started for the driver");
}

void guard_post(Guard *guard, GuardedJob job, void *argument)
{
    mutex_lock(&guard->lock);
    guard->job = job;
    guard->argument = argument;
    condition_wake_all(&guard->changed);
    mutex_unlock(&guard->lock);
}

static bool is_working(const Guard *guard)
{
    return guard->job && !guard->is_lost;
}

/* The lock must be held. */
static void wait_while_working(Guard *guard, double duration_s)
{
    for (double waited_s = 0; is_working(guard) && waited_s < duration_s;) {
        const double before_s = clock_monotonic_s();
        condition_wait(&guard->changed, &guard->lock, TICK_S);
        waited_s += fmin(clock_monotonic_s() - before_s, 2 * TICK_S);
    }
}

/* What a thread of ours gets when it asks for all: it spins, and leaves out the clock's jumps. */
static double share_of_a_core(void)
{
    const double started_s = clock_monotonic_s();
    double now_s = started_s, running_s = 0;
    while (now_s < started_s + TICK_S) {
        const double before_s = now_s;
        now_s = clock_monotonic_s();
        running_s += now_s - before_s < SHORTEST_JUMP_S ? now_s - before_s : 0;
    }
    return fmax(running_s / (now_s - started_s), LEAST_SHARE);
}

/* A compiler or a CPU device needs the host's cores, and a task has the lowest priority there. So
 * the deadline is granted again until the driver can have had a core for half of it. */
static bool becomes_idle(Guard *guard, Deadline deadline)
{
    mutex_lock(&guard->lock);
    for (double share = 0; is_working(guard) && share < 0.5;) {
        wait_while_working(guard, guard->deadlines_s[deadline]);
        if (!is_working(guard) || deadline == DEADLINE_CLOSE)
            break;
        mutex_unlock(&guard->lock);
        share += share_of_a_core();
        mutex_lock(&guard->lock);
    }
    guard->is_lost |= guard->job != NULL;
    const bool is_idle = !guard->is_lost;
    mutex_unlock(&guard->lock);
    return is_idle;
}

Status guard_wait(Guard *guard, Deadline deadline, Error *err)
{
    if (!becomes_idle(guard, deadline))
        return fail(err, STATUS_DEVICE, "the driver hangs: no answer in %g s",
                    guard->deadlines_s[deadline]);
    if (guard->status != STATUS_OK)
        *err = guard->err;
    return guard->status;
}

Status guard_run(Guard *guard, GuardedJob job, void *argument, Deadline deadline, Error *err)
{
    if (!guard_is_lost(guard))
        guard_post(guard, job, argument);
    return guard_wait(guard, deadline, err);
}

bool guard_is_busy(Guard *guard)
{
    mutex_lock(&guard->lock);
    const bool is_busy = guard->job != NULL;
    mutex_unlock(&guard->lock);
    return is_busy;
}

bool guard_is_lost(Guard *guard)
{
    mutex_lock(&guard->lock);
    const bool is_lost = guard->is_lost;
    mutex_unlock(&guard->lock);
    return is_lost;
}

bool guard_close(Guard *guard, GuardedJob job, void *argument)
{
    if (becomes_idle(guard, DEADLINE_CLOSE))
        guard_post(guard, job, argument);
    if (!becomes_idle(guard, DEADLINE_CLOSE)) {
        thread_abandon(&guard->thread);
        return false;
    }
    mutex_lock(&guard->lock);
    guard->is_closing = true;
    condition_wake_all(&guard->changed);
    mutex_unlock(&guard->lock);
    thread_join(&guard->thread);
    free(guard);
    return true;
}
