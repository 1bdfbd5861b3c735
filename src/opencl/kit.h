#ifndef PERIASTRON_OPENCL_KIT_H
#define PERIASTRON_OPENCL_KIT_H

#include "opencl/program.h"

enum { MAX_KIT_BUFFERS = 40, MAX_KIT_KERNELS = 24 };

/* All that one stage holds on a device. A stage puts this at the start of its own structure, and
 * keeps there whatever its jobs touch: if the driver hangs, that memory is never freed. */
struct Kit {
    Session *session;
    Kit *next;
    cl_command_queue own_queue; /* NULL if it uses the session's. */
    struct {
        cl_mem buffer;
        void *mapped;
    } buffers[MAX_KIT_BUFFERS];
    cl_kernel kernels[MAX_KIT_KERNELS];
    size_t n_buffers, n_kernels;
    uint64_t n_bytes;               /* In all its buffers. */
    void (*release_more)(Kit *kit); /* For what else the stage holds. May be NULL. */
    double last_wait_s;
    bool has_run_kernels; /* Until then, a driver may yet be building them. */
    bool is_void;         /* The context was renewed, and all the objects are gone. */
    bool is_spare;        /* Kept only in case: it becomes void if another kit needs its memory. */
    bool is_closed;
};

/* *kit gets `size` zeroed bytes. The session must be awake. */
Status kit_open(Kit **kit, Session *session, size_t size, Error *err);
/* Runs job(kit) on the guard's thread, with a deadline. */
Status kit_run(Kit *kit, GuardedJob job, Error *err);
/* Whether its objects are gone, or will be as soon as another kit opens. */
bool kit_is_lost(const Kit *kit);
/* The objects are released only when another kit opens or the session ends, so that a driver's
 * teardown cannot come between a search and its result. Accepts NULL. */
void kit_close(Kit *kit);

/* The rest is for jobs. What they make is released with the kit. */

/* Lets its work run beside that of other kits. Call it first. */
Status kit_add_queue(Kit *kit, Error *err);
/* With `contents`, kernels may only read it. */
Status kit_add_buffer(cl_mem *buffer, Kit *kit, size_t size, const void *contents, Error *err);
/* Host memory that the driver can copy to and from without our help. */
Status kit_add_host_memory(void **memory, Kit *kit, size_t size, Error *err);
Status kit_add_kernel(cl_kernel *kernel, Kit *kit, cl_program program, const char *name,
                      Error *err);

typedef struct {
    size_t size; /* 0 leaves the argument as it is. */
    const void *value;
} Argument;
#define BUFFER(buffer) ((Argument){sizeof(cl_mem), &(buffer)})
#define UINT(value) ((Argument){sizeof(cl_uint), &(cl_uint){value}})
#define INT(value) ((Argument){sizeof(cl_int), &(cl_int){value}})
#define FLOAT(value) ((Argument){sizeof(cl_float), &(cl_float){value}})
#define ULONG(value) ((Argument){sizeof(cl_ulong), &(cl_ulong){value}})
#define DOUBLE(value) ((Argument){sizeof(cl_double), &(cl_double){value}})
#define ARGUMENTS(...) (const Argument[]){__VA_ARGS__}, COUNT_OF(((const Argument[]){__VA_ARGS__}))

/* `kit_bind(kit, kernel, ARGUMENTS(BUFFER(in), UINT(count)), err)` sets the first two. */
Status kit_bind(const Kit *kit, cl_kernel kernel, const Argument *arguments, size_t n_arguments,
                Error *err);

typedef struct {
    size_t group_size, n_groups, n_rows; /* Each row has n_groups groups. */
} Launch;
/* Binds and enqueues. */
Status kit_launch(const Kit *kit, cl_kernel kernel, Launch launch, const Argument *arguments,
                  size_t n_arguments, Error *err);

/* Both only enqueue. `arrival` may be NULL. */
Status kit_write(const Kit *kit, cl_mem to, size_t offset, const void *from, size_t size,
                 Error *err);
Status kit_read(const Kit *kit, void *to, cl_mem from, size_t offset, size_t size,
                cl_event *arrival, Error *err);

/* Waits for the event and releases it. Drivers spin while they wait, so this sleeps and looks:
 * rarely if the device has more work behind it. Only a short wait with nothing behind it is spun.
 */
Status kit_await(Kit *kit, cl_event *arrival, bool has_successor, Error *err);
/* The two parts of that wait. */
Status kit_look(bool *has_arrived, const Kit *kit, cl_event arrival, Error *err);
void kit_pause(const Kit *kit, double waited_s, bool has_successor);

/* A read that waits, and so also awaits all that was enqueued before. After a failure or a hang the
 * driver may yet write to `to`, which should therefore belong to the kit. */
Status kit_fetch(Kit *kit, void *to, cl_mem from, size_t offset, size_t size, Error *err);

/* For the session. */
void kit_release(Kit *kit);

#endif
