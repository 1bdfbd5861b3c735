#ifndef PERIASTRON_OPENCL_CONTEXT_H
#define PERIASTRON_OPENCL_CONTEXT_H

#include "opencl/device.h"
#include "os/thread.h"

/* Sessions that use one device at the same time share a context. A GPU runs one context's queues
 * side by side, but gives separate contexts turns; and making one stalls the others. */

typedef struct {
    size_t device_number;
    cl_device_id id;
    unsigned n_users; /* Under offered_contexts_lock. */
    Mutex lock;       /* For all below. A driver that hangs keeps it, and stops only these users. */
    cl_context context;
    cl_event last_launch; /* Only where kernels must run one at a time. */
} SharedContext;

/* On a guard's thread. The share is to be left even after a failure. */
Status context_take(cl_context *context, SharedContext **share, const DeviceList *list,
                    const Device *device, Error *err);
/* True for the last user, who must release its objects and free it. Takes NULL too. */
bool context_leave(SharedContext *share);

/* The device's next taker gets a new context. For any thread; it never waits for the driver. */
void context_distrust(const DeviceList *list, const Device *device);

#endif
