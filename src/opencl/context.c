#include "opencl/context.h"

#include "base/memory.h"
#include "opencl/process_wide.h"

static SharedContext *join(size_t device_number, cl_device_id id, Error *err)
{
    mutex_lock(&offered_contexts_lock);
    SharedContext *share = offered_contexts[device_number];
    if (share && share->id == id)
        share->n_users++;
    else if ((share = offered_contexts[device_number] = allocate(1, sizeof *share, err)))
        *share = (SharedContext){device_number, id, .n_users = 1, .lock = MUTEX_INITIALIZER};
    mutex_unlock(&offered_contexts_lock);
    return share;
}

Status context_take(cl_context *context, SharedContext **share, const DeviceList *list,
                    const Device *device, Error *err)
{
    SharedContext *joined = *share = join((size_t)(device - list->devices), device->id, err);
    if (!joined)
        return STATUS_NO_MEMORY;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->platform, 0};
    cl_int code = CL_SUCCESS;
    mutex_lock(&joined->lock);
    if (!joined->context)
        joined->context = list->cl.CreateContext(properties, 1, &device->id, NULL, NULL, &code);
    *context = joined->context;
    mutex_unlock(&joined->lock);
    return opencl_claim_status(code, "clCreateContext", err);
}

bool context_leave(SharedContext *share)
{
    if (!share)
        return false;
    mutex_lock(&offered_contexts_lock);
    const bool is_last = --share->n_users == 0;
    if (is_last && offered_contexts[share->device_number] == share)
        offered_contexts[share->device_number] = NULL;
    mutex_unlock(&offered_contexts_lock);
    return is_last;
}

void context_distrust(const DeviceList *list, const Device *device)
{
    mutex_lock(&offered_contexts_lock);
    offered_contexts[device - list->devices] = NULL;
    mutex_unlock(&offered_contexts_lock);
}
