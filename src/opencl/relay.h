#ifndef PERIASTRON_OPENCL_RELAY_H
#define PERIASTRON_OPENCL_RELAY_H

#include "opencl/guard.h"
#include "os/thread.h"

#include <CL/cl.h>

/* Lets several threads keep one device busy, each through a kit with its own queue. The guard's
 * thread still makes every call to the driver: while it waits for one thread's errand, it sends
 * those of the others and hands back what has arrived. */

typedef struct Kit Kit;

/* One trip to the device and back. It must lie in its kit's structure. Set the first field. */
typedef struct Errand Errand;
struct Errand {
    Kit *kit;
    GuardedJob send;
    cl_event arrival;
    double sent_s;
    Status status;
    Error err;
    bool is_done;
    Errand *next;
};

/* A session has one. */
typedef struct {
    Mutex lock;
    Condition changed;
    bool is_held;
    Errand *posted;
    Errand *awaited, *sent; /* These two are for the holder, and the guard on its behalf. */
} Relay;

#define RELAY_INITIALIZER                                                                          \
    {                                                                                              \
        .lock = MUTEX_INITIALIZER, .changed = CONDITION_INITIALIZER                                \
    }

/* Has send(kit) enqueue the work, ending with a kit_read() into errand->arrival, and waits for
 * that with kit_run()'s deadline. For any thread that does not hold the relay. */
Status relay_run(Errand *errand, GuardedJob send, Error *err);

/* While several threads use a session, all else that they do with it, such as opening, running and
 * closing kits, goes between these two. None of them may leave it or make it suspect. */
void relay_hold(Relay *relay);
void relay_let_go(Relay *relay);

#endif
