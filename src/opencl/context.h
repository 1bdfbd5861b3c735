#ifndef PERIASTRON_OPENCL_CONTEXT_H
#define PERIASTRON_OPENCL_CONTEXT_H

#include "opencl/device.h"

/* Sessions that use one device at the same time share a context. A GPU runs one context's queues
 * side by side, but gives separate contexts turns; and making one stalls the others. */

typedef struct SharedContext SharedContext;

/* On a guard's thread. The share is to be given back even after a failure. */
Status context_take(cl_context *context, SharedContext **share, const DeviceList *list,
                    const Device *device, Error *err);
/* Returns the context to its last user, who must release it, and else NULL. Takes NULL too. */
cl_context context_give_back(SharedContext *share);

/* The device's next taker gets a new context. For any thread; it never waits for the driver. */
void context_distrust(const DeviceList *list, const Device *device);

#endif
