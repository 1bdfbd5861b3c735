#ifndef PERIASTRON_OPENCL_CONTEXT_H
#define PERIASTRON_OPENCL_CONTEXT_H

#include "opencl/device.h"

/* Sessions that use one device at the same time share a context. A GPU runs one context's queues
 * side by side, but gives separate contexts turns; and making one stalls the others. */

/* On a guard's thread. The context is the caller's to release, after context_stop_using(). */
Status context_take(cl_context *context, const DeviceList *list, const Device *device, Error *err);
void context_stop_using(cl_context context, const DeviceList *list, const Device *device);

/* The device's next taker gets a new context. For any thread; it never waits. */
void context_distrust(const DeviceList *list, const Device *device);

#endif
