#include "opencl/relay.h"

#include "opencl/kit.h"
#include "os/clock.h"

static const double IDLE_S = 3600;

void relay_hold(Relay *relay)
{
    mutex_lock(&relay->lock);
    while (relay->is_held)
        condition_wait(&relay->changed, &relay->lock, IDLE_S);
    relay->is_held = true;
    mutex_unlock(&relay->lock);
}

void relay_let_go(Relay *relay)
{
    mutex_lock(&relay->lock);
    relay->is_held = false;
    condition_wake_all(&relay->changed);
    mutex_unlock(&relay->lock);
}

/* The errand is its thread's again. */
static void hand_back(Relay *relay, Errand *errand)
{
    CL_RELEASE(errand->kit->session, Event, errand->arrival);
    errand->kit->last_wait_s = clock_monotonic_s() - errand->sent_s;
    if (relay->awaited == errand)
        relay->awaited = NULL;
    mutex_lock(&relay->lock);
    errand->is_done = true;
    condition_wake_all(&relay->changed);
    mutex_unlock(&relay->lock);
}

/* This and the next say whether there were any. */
static bool send_posted(Relay *relay)
{
    mutex_lock(&relay->lock);
    Errand *const posted = relay->posted;
    relay->posted = NULL;
    mutex_unlock(&relay->lock);
    for (Errand *errand = posted, *next; errand; errand = next) {
        next = errand->next;
        errand->status = errand->send(errand->kit, &errand->err);
        errand->sent_s = clock_monotonic_s();
        errand->next = relay->sent;
        relay->sent = errand;
    }
    return posted != NULL;
}

static bool hand_back_finished(Relay *relay)
{
    bool has_any = false;
    for (Errand **link = &relay->sent, *errand; (errand = *link);) {
        bool has_arrived = false;
        if (errand->status == STATUS_OK)
            errand->status = kit_look(&has_arrived, errand->kit, errand->arrival, &errand->err);
        if (errand->status == STATUS_OK && !has_arrived) {
            link = &errand->next;
            continue;
        }
        *link = errand->next;
        hand_back(relay, errand);
        has_any = true;
    }
    return has_any;
}

static Status serve(void *argument, Error *err)
{
    (void)err;
    const Kit *kit = argument;
    Relay *relay = &kit->session->relay;
    double stirred_s = clock_monotonic_s();
    while (relay->awaited && !guard_is_lost(kit->session->guard)) {
        const bool has_sent = send_posted(relay);
        if (hand_back_finished(relay) || has_sent)
            stirred_s = clock_monotonic_s();
        else
            kit_pause(kit, clock_monotonic_s() - stirred_s, false);
    }
    return STATUS_OK;
}

/* The lock must be held. NULL stands for the end. */
static Errand **place_among_posted(Relay *relay, const Errand *errand)
{
    Errand **link = &relay->posted;
    while (*link && *link != errand)
        link = &(*link)->next;
    return link;
}

/* Returns true, with the relay held, if no other thread has seen the errand through. */
static bool post(Relay *relay, Errand *errand)
{
    mutex_lock(&relay->lock);
    *place_among_posted(relay, NULL) = errand;
    while (relay->is_held && !errand->is_done)
        condition_wait(&relay->changed, &relay->lock, IDLE_S);
    const bool is_left = !errand->is_done;
    relay->is_held |= is_left;
    mutex_unlock(&relay->lock);
    return is_left;
}

static void withdraw(Relay *relay, const Errand *errand)
{
    mutex_lock(&relay->lock);
    Errand **link = place_among_posted(relay, errand);
    if (*link)
        *link = errand->next;
    mutex_unlock(&relay->lock);
}

Status relay_run(Errand *errand, GuardedJob send, Error *err)
{
    Kit *kit = errand->kit;
    Relay *relay = &kit->session->relay;
    errand->send = send;
    errand->is_done = false;
    errand->next = NULL;
    if (post(relay, errand)) {
        /* A thread that was given up on may yet wake, and read this. */
        if (!guard_is_lost(kit->session->guard))
            relay->awaited = errand;
        const Status status = kit_run(kit, serve, err);
        withdraw(relay, errand);
        relay_let_go(relay);
        TRY(status);
    }
    if (errand->status != STATUS_OK)
        *err = errand->err;
    return errand->status;
}
