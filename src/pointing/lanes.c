#include "pointing/lanes.h"

#include "base/memory.h"
#include "os/thread.h"
#include "search/ladder.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const double POLL_PERIOD_S = 0.1;
/* In a row. One alone may be the beam's doing, and so may those of the beams that ran beside it. */
enum { MAX_DEVICE_FAILURES = 2 };

typedef struct {
    bool is_taken;
    uint64_t failed_on; /* A bit for each of the seating's devices. */
} Ticket;

/* The seating's devices, and after them the CPU. */
typedef struct {
    unsigned n_seats, n_busy;
    unsigned n_failures, n_forgiven; /* Those before its last success are forgiven. */
    bool is_retired;
} Venue;

typedef struct {
    const LanesJob *job;
    const Caller *caller;
    BeamOutcome *outcomes;
    atomic_bool is_stopped;
    Mutex mutex; /* For all below. */
    Condition changed;
    Ticket *tickets;
    Venue venues[MAX_DEVICES + 1];
    size_t cpu, first_open, n_settled;
} Dispatcher;

typedef struct {
    Dispatcher *dispatcher;
    Thread thread;
    size_t beam, venue;
    unsigned n_earlier_failures; /* The venue's, when the beam began. */
    _Atomic double fraction_done;
} Lane;

static const char *beam_name(const Lane *lane)
{
    return lane->dispatcher->job->list->beams[lane->beam].name;
}

/* What each survey says of its plan and times would bury the rest. */
static void pass_on_log(void *context, LogLevel level, const char *text)
{
    const Lane *lane = context;
    log_line(lane->dispatcher->caller, level == LOG_INFO ? LOG_DEBUG : level, "%s: %s",
             beam_name(lane), text);
}

static bool note_progress(void *context, const char *stage, double fraction_done)
{
    Lane *lane = context;
    if (strcmp(stage, "Searching") == 0 && fraction_done > lane->fraction_done)
        lane->fraction_done = fraction_done;
    return !lane->dispatcher->is_stopped;
}

static bool is_open_to(const Dispatcher *self, size_t device, const Ticket *ticket)
{
    return !self->venues[device].is_retired && !(ticket->failed_on >> device & 1);
}

static bool has_a_device(const Dispatcher *self, const Ticket *ticket)
{
    for (size_t d = 0; d < self->cpu; d++)
        if (is_open_to(self, d, ticket))
            return true;
    return false;
}

/* The least busy device, or the CPU if none is left for this beam. */
static bool find_seat(size_t *venue, const Dispatcher *self, const Ticket *ticket)
{
    const Venue *best = NULL, *cpu = &self->venues[self->cpu];
    for (size_t d = 0; d < self->cpu; d++) {
        const Venue *device = &self->venues[d];
        if (is_open_to(self, d, ticket) && device->n_busy < device->n_seats &&
            (!best || device->n_busy < best->n_busy))
            best = device;
    }
    *venue = best ? (size_t)(best - self->venues) : self->cpu;
    return best || (cpu->n_busy < cpu->n_seats && !has_a_device(self, ticket));
}

static bool take_beam(Lane *lane)
{
    Dispatcher *self = lane->dispatcher;
    const size_t count = self->job->list->count;
    while (self->first_open < count && self->tickets[self->first_open].is_taken)
        self->first_open++;
    for (lane->beam = self->first_open; lane->beam < count; lane->beam++) {
        Ticket *ticket = &self->tickets[lane->beam];
        if (ticket->is_taken)
            continue;
        if (find_seat(&lane->venue, self, ticket)) {
            ticket->is_taken = true;
            self->venues[lane->venue].n_busy++;
            lane->n_earlier_failures = self->venues[lane->venue].n_failures;
            return true;
        }
        if (ticket->failed_on == 0) /* Then no later one finds a seat either. */
            break;
    }
    return false;
}

static Status work_on_beam(Lane *lane, Error *err)
{
    const Dispatcher *self = lane->dispatcher;
    const LanesJob *job = self->job;
    const Seating *seating = job->seating;
    const BeamFiles *beam = &job->list->beams[lane->beam];
    const bool is_on_cpu = lane->venue == self->cpu;
    if (is_on_cpu && seating->n_devices > 0 && job->options->engine.no_fallback && !beam->damage)
        return fail(err, STATUS_DEVICE,
                    "no device is left for it; --no-fallback forbids moving to the CPU");
    SurveyOptions options = *job->options;
    options.memory_limit_mib = seating->lane_mib;
    options.engine.engine = is_on_cpu ? ENGINE_CPU : ENGINE_OPENCL;
    options.engine.no_fallback = !is_on_cpu;
    if (!is_on_cpu) {
        options.engine.device_number = seating->devices[lane->venue].number;
        options.engine.device_memory_limit_bytes = seating->devices[lane->venue].seat_bytes;
    }
    const unsigned n_sharing = is_on_cpu ? seating->n_cpu_seats : seating->n_lanes;
    Caller caller = caller_with_at_most(self->caller, self->caller->n_threads / n_sharing);
    caller.log = (Log){pass_on_log, lane};
    caller.progress = (Progress){note_progress, lane};
    return job->work(beam, &options, &caller, err);
}

static void hand_on(const Lane *lane, Status cause, Error *err)
{
    Dispatcher *self = lane->dispatcher;
    const SeatedDevice *device = &self->job->seating->devices[lane->venue];
    Venue *venue = &self->venues[lane->venue];
    Ticket *ticket = &self->tickets[lane->beam];
    *ticket = (Ticket){.failed_on = ticket->failed_on | (uint64_t)1 << lane->venue};
    self->first_open = MIN(self->first_open, lane->beam);
    /* That flag was the lane's, not the user's. */
    char *refusal = strstr(err->text, "; --no-fallback");
    if (refusal)
        *refusal = '\0';
    const char *next = has_a_device(self, ticket)               ? "Another device takes it over"
                       : self->job->options->engine.no_fallback ? "No other device is left"
                                                                : "The CPU takes it over";
    log_line(self->caller, LOG_WARN, "%s: device %d failed: %s. %s", beam_name(lane),
             device->number, err->text, next);
    venue->n_failures += venue->n_failures == MAX(lane->n_earlier_failures, venue->n_forgiven);
    if (venue->is_retired || (venue->n_failures - venue->n_forgiven < MAX_DEVICE_FAILURES &&
                              cause != STATUS_WRONG_ANSWER))
        return;
    venue->is_retired = true;
    log_line(self->caller, LOG_WARN, "Device %d, %s, gets no more beams", device->number,
             device->name);
}

static void settle(const Lane *lane, Status status, Error *err)
{
    Dispatcher *self = lane->dispatcher;
    const size_t count = self->job->list->count;
    Error ignored;
    self->outcomes[lane->beam] =
        (BeamOutcome){status, status == STATUS_OK ? NULL : format_text(&ignored, "%s", err->text)};
    self->n_settled++;
    if (status == STATUS_STOPPED)
        return;
    if (status != STATUS_OK) {
        log_line(self->caller, LOG_ERROR, "%s: %s", beam_name(lane), err->text);
    } else if (lane->venue == self->cpu) {
        log_line(self->caller, LOG_INFO, "%s: done on the CPU (%zu of %zu)", beam_name(lane),
                 self->n_settled, count);
    } else {
        self->venues[lane->venue].n_forgiven = self->venues[lane->venue].n_failures;
        log_line(self->caller, LOG_INFO, "%s: done on device %d (%zu of %zu)", beam_name(lane),
                 self->job->seating->devices[lane->venue].number, self->n_settled, count);
    }
}

static bool is_over(const Dispatcher *self)
{
    return self->is_stopped || self->n_settled == self->job->list->count;
}

static void run_lane(void *argument)
{
    Lane *lane = argument;
    Dispatcher *self = lane->dispatcher;
    mutex_lock(&self->mutex);
    while (!is_over(self)) {
        if (!take_beam(lane)) {
            condition_wait(&self->changed, &self->mutex, POLL_PERIOD_S);
            continue;
        }
        mutex_unlock(&self->mutex);
        Error err;
        const Status status = work_on_beam(lane, &err);
        mutex_lock(&self->mutex);
        lane->fraction_done = 0;
        self->venues[lane->venue].n_busy--;
        if (lane->venue != self->cpu && status_blames_device(status))
            hand_on(lane, status, &err);
        else
            settle(lane, status, &err);
        condition_wake_all(&self->changed);
    }
    mutex_unlock(&self->mutex);
}

/* Progress is reported on the thread that asked for the work. */
static Status watch_lanes(Dispatcher *self, const Lane *lanes, size_t n_lanes, Error *err)
{
    for (bool is_last = false; !is_last;) {
        mutex_lock(&self->mutex);
        if (!is_over(self))
            condition_wait(&self->changed, &self->mutex, POLL_PERIOD_S);
        is_last = is_over(self);
        double done = (double)self->n_settled;
        for (size_t i = 0; i < n_lanes; i++)
            done += lanes[i].fraction_done;
        mutex_unlock(&self->mutex);
        TRY(report_progress(self->caller, "Surveying the beams",
                            done / (double)self->job->list->count, err));
    }
    return STATUS_OK;
}

static Status dispatch(Dispatcher *self, Lane *lanes, Error *err)
{
    const Seating *seating = self->job->seating;
    for (size_t d = 0; d <= self->cpu; d++)
        self->venues[d].n_seats =
            d < self->cpu ? seating->devices[d].n_seats : seating->n_cpu_seats;
    size_t n_started = 0;
    for (; n_started < seating->n_lanes; n_started++) {
        lanes[n_started].dispatcher = self;
        if (!thread_start(&lanes[n_started].thread, run_lane, &lanes[n_started]))
            break;
    }
    const Status status = n_started > 0 ? watch_lanes(self, lanes, n_started, err)
                                        : fail(err, STATUS_NO_MEMORY, "cannot start a thread");
    self->is_stopped = true;
    for (size_t i = 0; i < n_started; i++)
        thread_join(&lanes[i].thread);
    return status;
}

Status lanes_run(BeamOutcome *outcomes, const LanesJob *job, const Caller *caller, Error *err)
{
    if (job->list->count == 0)
        return STATUS_OK;
    Dispatcher self = {
        .job = job,
        .caller = caller,
        .outcomes = outcomes,
        .mutex = MUTEX_INITIALIZER,
        .changed = CONDITION_INITIALIZER,
        .tickets = allocate(job->list->count, sizeof(Ticket), err),
        .cpu = job->seating->n_devices,
    };
    Lane *lanes = allocate(job->seating->n_lanes, sizeof *lanes, err);
    const Status status = self.tickets && lanes ? dispatch(&self, lanes, err) : STATUS_NO_MEMORY;
    free(self.tickets);
    free(lanes);
    return status;
}
