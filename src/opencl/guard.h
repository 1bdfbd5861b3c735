#ifndef PERIASTRON_OPENCL_GUARD_H
#define PERIASTRON_OPENCL_GUARD_H

#include "base/status.h"

#include <stdbool.h>

/* Any call into a driver can hang, so all are made on a thread that can be given up on. Whatever a
 * job touches must then stay allocated for good, in case the thread wakes. */
typedef struct Guard Guard;
typedef Status (*GuardedJob)(void *argument, Error *err);

/* Builds take minutes on slow machines, and some drivers build at a kernel's first launch. */
typedef enum { DEADLINE_WORK, DEADLINE_BUILD, DEADLINE_CLOSE } Deadline;

/* PERIASTRON_DEVICE_DEADLINE, in seconds, replaces the first two deadlines. */
Status guard_open(Guard **guard, Error *err);

/* The guard must be idle. */
void guard_post(Guard *guard, GuardedJob job, void *argument);

/* The job's status, or STATUS_DEVICE once the deadline has passed: the guard is then lost. Time
 * for which the whole process was stopped does not count, and a busy host gets longer. */
Status guard_wait(Guard *guard, Deadline deadline, Error *err);

/* Both of those. A lost guard fails at once. */
Status guard_run(Guard *guard, GuardedJob job, void *argument, Deadline deadline, Error *err);

bool guard_is_busy(Guard *guard);
bool guard_is_lost(Guard *guard);

/* Runs a last job, waiting only briefly for it and for any before it. Returns false if the thread
 * had to be left behind. */
bool guard_close(Guard *guard, GuardedJob job, void *argument);

#endif
