#ifndef PERIASTRON_OPENCL_PROCESS_WIDE_H
#define PERIASTRON_OPENCL_PROCESS_WIDE_H

#include "opencl/context.h"
#include "os/thread.h"

/* Guards for what other libraries keep once for the whole process, and so for all its sessions. */

/* Held while devices are listed: a driver may show none to a second thread while it starts up. */
extern Mutex device_listing_lock;

/* For each device, the context that its next session will share, or NULL. The lock is never held
 * in a call to the driver. */
extern Mutex offered_contexts_lock;
extern SharedContext *offered_contexts[MAX_DEVICES];

/* clFFT's teardown destroys every plan, so it falls to the last user. The lock covers the count,
 * and each call that makes or destroys a plan. */
extern Mutex clfft_lock;
extern unsigned n_clfft_users;

#endif
