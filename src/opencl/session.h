#ifndef PERIASTRON_OPENCL_SESSION_H
#define PERIASTRON_OPENCL_SESSION_H

#include "base/caller.h"
#include "opencl/context.h"
#include "opencl/relay.h"

#include <stdatomic.h>

enum { PROGRAM_KEY_SIZE = 320, MAX_PROGRAMS = 8 };

typedef struct {
    cl_program program;
    char key[PROGRAM_KEY_SIZE]; /* Its texts' checksum and its options. */
} BuiltProgram;

/* One device, kept open for all the stages that use it, each through a Kit. The OpenCL objects
 * belong to the guard's thread. */
typedef struct {
    Guard *guard;
    Relay relay;
    Caller caller;
    DeviceRequest request;
    const char *cache_folder; /* NULL for none. */
    DeviceList list;
    const OpenclApi *cl;
    const Device *device;   /* Once session_wait() has returned; NULL if none was found. */
    atomic_bool has_device; /* It is known and usable, though it may not be open yet. */
    SharedContext *share;
    cl_context context; /* The share's, which other sessions may have too. */
    cl_command_queue queue;
    BuiltProgram programs[MAX_PROGRAMS]; /* The one used last comes first. */
    Kit *kits;
    uint64_t memory_limit_bytes; /* For all kits together; 0 for none. */
    bool is_left;                /* All its kits are void, and no other can be opened. */
    bool is_suspect;             /* The next kit gets a new context, and the others become void. */
} Session;

/* Starts to look for the device and to open it. The request's strings must outlive the session. */
Status session_open(Session **session, const DeviceRequest *request, const char *cache_folder,
                    const Caller *caller, Error *err);
/* Waits, but not long, until the device is known. If so, the session can be planned for while its
 * context is made, which takes a driver as long again. */
bool session_foresee(Session *session);
/* Whether opening worked. Call it once, before any kit is opened. */
Status session_wait(Session *session, Error *err);

/* What the open kits hold on the device, spare ones aside, and what the limit and the device
 * allow besides. */
uint64_t session_held_bytes(const Session *session);
uint64_t session_free_bytes(const Session *session);

/* On the guard's thread, before a kit is made: releases those that were closed, and renews the
 * context if it is suspect. */
Status session_make_ready(Session *session, Error *err);

/* On the guard's thread, before a buffer is made: releases the spare kits if they are in its way.
 */
void session_make_room(Session *session, uint64_t n_bytes);

/* Releases an object if there is one. A failure is only logged, since nothing could be done. */
#define CL_RELEASE(session, kind, object)                                                          \
    do {                                                                                           \
        if (object)                                                                                \
            session_note_teardown(session, (session)->cl->Release##kind(object),                   \
                                  "clRelease" #kind);                                              \
        (object) = NULL;                                                                           \
    } while (0)
void session_note_teardown(const Session *session, cl_int code, const char *call);

/* Gives the device up for good, but stays allocated, so that its kits can still be closed. Waits
 * only briefly for the driver. */
void session_leave(Session *session);

/* Its kits must have been closed. Waits only briefly for the driver. Accepts NULL. */
void session_close(Session *session);

#endif
