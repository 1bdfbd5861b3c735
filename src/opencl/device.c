#include "opencl/device.h"

#include "opencl/process_wide.h"
#include "os/signals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, LEAST_OPENCL_VERSION = 101, LEAST_LOCAL_BYTES = 16 << 10 };

static Status ask_text(const OpenclApi *cl, char *text, size_t size, cl_device_id id,
                       cl_device_info what, Error *err)
{
    char answer[1024] = "";
    TRY(CL(cl, err, GetDeviceInfo, id, what, sizeof answer - 1, answer, NULL));
    const char *from = answer + strspn(answer, " ");
    size_t length = 0;
    for (; from[length] && length + 1 < size; length++)
        text[length] = (char)(isprint((unsigned char)from[length]) ? from[length] : '?');
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
    return STATUS_OK;
}

/* From "OpenCL 1.2 and the vendor's words". */
static unsigned parse_version(const char *text)
{
    char *end;
    const unsigned long major = strtoul(text + strcspn(text, "0123456789"), &end, 10);
    return (unsigned)(major * 100 + (*end == '.' ? strtoul(end + 1, NULL, 10) : 0));
}

#define ASK(what, answer) TRY(CL(cl, err, GetDeviceInfo, id, what, sizeof(answer), &(answer), NULL))

static Status ask_long_integers(Device *device, const OpenclApi *cl, Error *err)
{
    char profile[32], extensions[16 << 10] = "";
    TRY(ask_text(cl, profile, sizeof profile, device->id, CL_DEVICE_PROFILE, err));
    if (strcmp(profile, "EMBEDDED_PROFILE") != 0)
        return STATUS_OK;
    TRY(CL(cl, err, GetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS, sizeof extensions - 1,
           extensions, NULL));
    device->lacks_long_integers = !strstr(extensions, "cles_khr_int64");
    return STATUS_OK;
}

/* After a failure only is_gpu is set, and that may be a guess. */
static Status describe(Device *device, const OpenclApi *cl, cl_platform_id platform,
                       cl_device_id id, Error *err)
{
    *device = (Device){.platform = platform, .id = id, .is_gpu = true};
    cl_device_type type;
    ASK(CL_DEVICE_TYPE, type);
    device->is_gpu = type & CL_DEVICE_TYPE_GPU;
    TRY(ask_text(cl, device->name, sizeof device->name, id, CL_DEVICE_NAME, err));
    TRY(ask_text(cl, device->vendor, sizeof device->vendor, id, CL_DEVICE_VENDOR, err));
    TRY(ask_text(cl, device->driver, sizeof device->driver, id, CL_DRIVER_VERSION, err));
    TRY(ask_text(cl, device->version, sizeof device->version, id, CL_DEVICE_VERSION, err));
    device->opencl_version = parse_version(device->version);
    cl_bool is_available, has_compiler, is_little_endian, shares_host_memory = CL_FALSE;
    cl_device_local_mem_type local_memory_type;
    size_t max_group_size;
    ASK(CL_DEVICE_AVAILABLE, is_available);
    ASK(CL_DEVICE_COMPILER_AVAILABLE, has_compiler);
    ASK(CL_DEVICE_ENDIAN_LITTLE, is_little_endian);
    ASK(CL_DEVICE_MAX_COMPUTE_UNITS, device->n_compute_units);
    ASK(CL_DEVICE_MAX_CLOCK_FREQUENCY, device->clock_mhz);
    ASK(CL_DEVICE_GLOBAL_MEM_SIZE, device->memory_bytes);
    ASK(CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->largest_buffer_bytes);
    ASK(CL_DEVICE_LOCAL_MEM_SIZE, device->local_memory_bytes);
    ASK(CL_DEVICE_LOCAL_MEM_TYPE, local_memory_type);
    ASK(CL_DEVICE_MAX_WORK_GROUP_SIZE, max_group_size);
    /* New in OpenCL 1.1 and deprecated in 2.0, so a driver may refuse to say. */
    if (cl->GetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof shares_host_memory,
                          &shares_host_memory, NULL) != CL_SUCCESS)
        shares_host_memory = CL_FALSE;
    /* Before OpenCL 1.2 only a driver that has them need know the question. */
    cl_device_fp_config doubles = 0;
    device->has_doubles = cl->GetDeviceInfo(id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles,
                                            &doubles, NULL) == CL_SUCCESS &&
                          doubles != 0;
    device->is_available = is_available;
    device->has_compiler = has_compiler;
    device->is_little_endian = is_little_endian;
    device->shares_host_memory = shares_host_memory;
    device->has_own_local_memory = local_memory_type == CL_LOCAL;
    device->max_group_size = max_group_size;
    return ask_long_integers(device, cl, err);
}

/* Leaves in err why the last device or platform was left out, if one was. */
static void add_platform(DeviceList *list, cl_platform_id platform, Error *err)
{
    const OpenclApi *cl = &list->cl;
    cl_device_id ids[MAX_DEVICES];
    cl_uint n_ids = 0;
    const cl_int code = cl->GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &n_ids);
    if (code == CL_DEVICE_NOT_FOUND || opencl_status(code, "clGetDeviceIDs", err) != STATUS_OK)
        return;
    unsigned n_gpus = 0;
    for (size_t i = 0; i < MIN(n_ids, MAX_DEVICES) && list->count < MAX_DEVICES; i++) {
        Device device;
        const Status status = describe(&device, cl, platform, ids[i], err);
        /* A sick GPU keeps its number, or its tasks would go to its neighbour. */
        device.gpu_index_in_platform = n_gpus;
        n_gpus += device.is_gpu;
        if (status != STATUS_OK)
            continue;
        size_t place = list->count++;
        for (; place > 0 && device.is_gpu && !list->devices[place - 1].is_gpu; place--)
            list->devices[place] = list->devices[place - 1];
        list->devices[place] = device;
    }
}

static Status list_devices(DeviceList *list, Error *err)
{
    list->count = 0;
    const OpenclApi *cl = &list->cl;
    TRY(opencl_load(&list->cl, err));
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint n_platforms = 0;
    const cl_int code = cl->GetPlatformIDs(MAX_PLATFORMS, platforms, &n_platforms);
    if (code != CL_SUCCESS || n_platforms == 0)
        return fail(err, STATUS_DEVICE, "no OpenCL platform (clGetPlatformIDs gave %d)", code);
    error_set(err, "the drivers list none");
    for (size_t p = 0; p < MIN(n_platforms, MAX_PLATFORMS); p++)
        add_platform(list, platforms[p], err);
    return list->count > 0 ? STATUS_OK
                           : fail(err, STATUS_DEVICE, "no OpenCL device (%s)", err->text);
}

typedef struct {
    DeviceList *list;
    Error *err;
    Status status;
} Listing;

static void run_listing(void *argument)
{
    Listing *listing = argument;
    listing->status = list_devices(listing->list, listing->err);
}

Status device_list_fill(DeviceList *list, Error *err)
{
    Listing listing = {list, err, STATUS_OK};
    mutex_lock(&device_listing_lock);
    /* As PoCL starts, its LLVM takes over the process's signals. It swallows SIGUSR1, and catches
     * the others only once, so that the second of two in quick succession kills. */
    call_keeping_signal_handlers(run_listing, &listing);
    mutex_unlock(&device_listing_lock);
    return listing.status;
}

Status device_check(const Device *device, Error *err)
{
    if (device->opencl_version < LEAST_OPENCL_VERSION)
        return fail(err, STATUS_DEVICE, "it needs OpenCL 1.1, and has '%s'", device->version);
    if (device->max_group_size < LEAST_GROUP_SIZE)
        return fail(err, STATUS_DEVICE, "it needs work groups of %d, and allows %u",
                    LEAST_GROUP_SIZE, (unsigned)device->max_group_size);
    if (device->local_memory_bytes < LEAST_LOCAL_BYTES)
        return fail(err, STATUS_DEVICE, "it needs %d KiB of local memory, and has %u",
                    LEAST_LOCAL_BYTES >> 10, (unsigned)(device->local_memory_bytes >> 10));
    if (device->lacks_long_integers)
        return fail(err, STATUS_DEVICE,
                    "it needs 64-bit integers, which its embedded profile lacks");
    if (!device->is_available || !device->has_compiler || !device->is_little_endian)
        return fail(err, STATUS_DEVICE, "%s",
                    !device->is_available   ? "the driver says that it is not available"
                    : !device->has_compiler ? "it needs a compiler, and the driver has none"
                                            : "it needs to be little-endian");
    return STATUS_OK;
}

bool device_is_from(const Device *device, const char *boinc_vendor)
{
    if (strcmp(boinc_vendor, "ATI") == 0)
        return strstr(device->vendor, "AMD") || strstr(device->vendor, "Advanced Micro") ||
               strstr(device->vendor, "ATI");
    if (strcmp(boinc_vendor, "intel_gpu") == 0)
        return strstr(device->vendor, "Intel") || strstr(device->vendor, "intel");
    /* BOINC names any other kind of GPU by its model. */
    return strstr(device->vendor, boinc_vendor) || strstr(device->name, boinc_vendor);
}

bool device_is_pocl(const Device *device)
{
    return strstr(device->version, "PoCL") != NULL;
}

bool device_is_gpu_of(const Device *device, const char *boinc_vendor)
{
    return device->is_gpu && !device_is_pocl(device) && device_is_from(device, boinc_vendor);
}

/* Usable before unusable, a GPU before the rest, a card before an integrated one, then by size. */
static double merit(const Device *device)
{
    Error ignored;
    const int rank = 4 * (device_check(device, &ignored) == STATUS_OK) + 2 * device->is_gpu +
                     !device->shares_host_memory;
    return rank * 1e12 + (double)device->n_compute_units * device->clock_mhz;
}

static bool fits(const Device *device, size_t number, const DeviceRequest *request)
{
    if (request->vendor)
        return device->is_gpu && device_is_from(device, request->vendor) &&
               (request->number < 0 || device->gpu_index_in_platform == (unsigned)request->number);
    return (device->is_gpu || !request->needs_gpu) &&
           (request->number < 0 || number == (size_t)request->number);
}

Status device_choose(const Device **chosen, const DeviceList *list, const DeviceRequest *request,
                     Error *err)
{
    *chosen = NULL;
    for (size_t d = 0; d < list->count; d++) {
        const Device *device = &list->devices[d];
        if (fits(device, d, request) && (!*chosen || merit(device) > merit(*chosen)))
            *chosen = device;
    }
    if (*chosen)
        return STATUS_OK;
    if (request->vendor)
        return fail(err, STATUS_DEVICE, "no %s GPU number %d", request->vendor, request->number);
    if (request->number >= 0)
        return fail(err, STATUS_DEVICE, "no %s number %d (see `periastron devices`)",
                    request->needs_gpu ? "GPU" : "OpenCL device", request->number);
    return fail(err, STATUS_DEVICE, "no GPU among the OpenCL devices");
}
