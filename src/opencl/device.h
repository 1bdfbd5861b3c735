#ifndef PERIASTRON_OPENCL_DEVICE_H
#define PERIASTRON_OPENCL_DEVICE_H

#include "opencl/api.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_DEVICES = 64, LEAST_GROUP_SIZE = 256 };

/* Text is printable ASCII, whatever the driver said. */
typedef struct {
    cl_platform_id platform;
    cl_device_id id;
    char name[96], vendor[64], driver[64], version[64];
    bool is_gpu, shares_host_memory, is_available, has_compiler, is_little_endian;
    bool has_own_local_memory; /* Else it is ordinary memory, and the variants differ in nothing. */
    bool has_doubles;
    bool lacks_long_integers; /* Only the embedded profile may. */
    unsigned gpu_index_in_platform;
    unsigned opencl_version; /* 102 for 1.2. */
    unsigned n_compute_units, clock_mhz;
    uint64_t memory_bytes, largest_buffer_bytes, local_memory_bytes, max_group_size;
} Device;

/* GPUs come first, and a device's place is its number for --device. */
typedef struct {
    OpenclApi cl; /* Through which they are reached. */
    Device devices[MAX_DEVICES];
    size_t count;
} DeviceList;

typedef struct {
    int number;         /* -1 for the best. */
    const char *vendor; /* As BOINC names it, or NULL. Then `number` counts within a platform. */
    bool needs_gpu;
} DeviceRequest;

/* STATUS_DEVICE with the reason if there is none at all. Leaves out those that cannot be asked. */
Status device_list_fill(DeviceList *list, Error *err);

/* STATUS_DEVICE if none fits the request. The one that it names may yet be unusable. */
Status device_choose(const Device **chosen, const DeviceList *list, const DeviceRequest *request,
                     Error *err);

/* STATUS_DEVICE with the unmet need if none of our kernels can run on it. */
Status device_check(const Device *device, Error *err);

bool device_is_from(const Device *device, const char *boinc_vendor);
bool device_is_pocl(const Device *device);
/* A GPU of that vendor, and not PoCL, which gives the processor's vendor as its own. */
bool device_is_gpu_of(const Device *device, const char *boinc_vendor);

#endif
