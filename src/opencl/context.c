#include "opencl/context.h"

#include "os/thread.h"

#include <stdatomic.h>

/* The context that was made last on one device. Only its users' references keep it alive. */
typedef struct {
    Mutex lock; /* One for each device, since a driver may hang while it is held. */
    cl_device_id id;
    cl_context context;
    unsigned n_users;
    atomic_bool is_distrusted;
} Latest;

static Latest *latest_on(const DeviceList *list, const Device *device)
{
    static Latest by_number[] = {[0 ... MAX_DEVICES - 1] = {.lock = MUTEX_INITIALIZER}};
    return &by_number[device - list->devices];
}

static Status retain_or_make(Latest *latest, const OpenclApi *cl, const Device *device, Error *err)
{
    const bool is_distrusted = atomic_exchange(&latest->is_distrusted, false);
    if (latest->n_users > 0 && latest->id == device->id && !is_distrusted)
        return CL(cl, err, RetainContext, latest->context);
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->platform, 0};
    cl_int code;
    latest->id = device->id;
    latest->n_users = 0;
    latest->context = cl->CreateContext(properties, 1, &device->id, NULL, NULL, &code);
    return opencl_claim_status(code, "clCreateContext", err);
}

Status context_take(cl_context *context, const DeviceList *list, const Device *device, Error *err)
{
    Latest *latest = latest_on(list, device);
    mutex_lock(&latest->lock);
    const Status status = retain_or_make(latest, &list->cl, device, err);
    latest->n_users += status == STATUS_OK;
    *context = status == STATUS_OK ? latest->context : NULL;
    mutex_unlock(&latest->lock);
    return status;
}

void context_stop_using(cl_context context, const DeviceList *list, const Device *device)
{
    Latest *latest = latest_on(list, device);
    mutex_lock(&latest->lock);
    latest->n_users -= latest->context == context;
    mutex_unlock(&latest->lock);
}

void context_distrust(const DeviceList *list, const Device *device)
{
    latest_on(list, device)->is_distrusted = true;
}
