#ifndef PERIASTRON_OPENCL_SESSION_H
#define PERIASTRON_OPENCL_SESSION_H

#include "base/caller.h"
#include "opencl/device.h"
#include "opencl/guard.h"

enum { BUILD_OPTIONS_SIZE = 256 };

/* One device, kept open from one engine to the next. The OpenCL objects belong to the guard's
 * thread. */
typedef struct {
    Guard *guard;
    Caller caller;
    DeviceRequest request;
    const char *cache_folder; /* NULL for none. */
    DeviceList list;
    const Device *device; /* Once session_wait() has returned; NULL if none was found. */

    cl_context context;
    cl_command_queue queue;
    cl_program program; /* The last one built, and its options. */
    char program_options[BUILD_OPTIONS_SIZE];
    bool is_suspect; /* The next engine gets a new context. */

    /* A closed engine is released only when its memory is wanted, so that a driver's teardown
     * cannot come between a search and its result. */
    void *retired;
    void (*release_retired)(void *retired);
} Session;

/* Starts to look for the device and to open it. The strings must outlive the session. */
Status session_open(Session **session, const DeviceRequest *request, const char *cache_folder,
                    const Caller *caller, Error *err);

/* Whether that worked. Call it once, before anything else uses the session. */
Status session_wait(Session *session, Error *err);

/* On the guard's thread, before an engine is built: releases the last one and renews the context if
 * it is suspect. */
Status session_make_ready(Session *session, Error *err);

/* Waits only briefly for the driver. Accepts NULL. */
void session_close(Session *session);

#endif
