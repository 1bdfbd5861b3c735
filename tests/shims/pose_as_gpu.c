/* An OpenCL layer (OPENCL_LAYERS) under which PoCL's devices are GPUs named "Posing GPU N".
 *   POSE_VENDOR      their vendor; by default NVIDIA
 *   POSE_MEMORY_KIB  their memory; by default PoCL's */
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 8 };

static const cl_icd_dispatch *next;
static cl_icd_dispatch own;

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

static int number_of(cl_device_id device)
{
    cl_platform_id platform;
    cl_device_id devices[MAX_DEVICES] = {0};
    if (next->clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
                              NULL) ||
        next->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, NULL))
        return -1;
    for (int i = 0; i < MAX_DEVICES; i++)
        if (devices[i] == device)
            return i;
    return -1;
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *devices, cl_uint *count)
{
    if (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT))
        return next->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, devices, count);
    if (count)
        *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void *out,
                              size_t *size_out)
{
    const char *vendor = getenv("POSE_VENDOR"), *memory_kib = getenv("POSE_MEMORY_KIB");
    if (name == CL_DEVICE_TYPE) {
        const cl_device_type type = CL_DEVICE_TYPE_GPU;
        return answer(&type, sizeof type, room, out, size_out);
    }
    if (name == CL_DEVICE_VENDOR) {
        vendor = vendor ? vendor : "NVIDIA";
        return answer(vendor, strlen(vendor) + 1, room, out, size_out);
    }
    if (name == CL_DEVICE_NAME) {
        char text[32];
        snprintf(text, sizeof text, "Posing GPU %d", number_of(device));
        return answer(text, strlen(text) + 1, room, out, size_out);
    }
    if (memory_kib && (name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
        const cl_ulong bytes = strtoull(memory_kib, NULL, 10) << 10;
        return answer(&bytes, sizeof bytes, room, out, size_out);
    }
    return next->clGetDeviceInfo(device, name, room, out, size_out);
}

/* On stderr, which the client sends to the server with the task's report. */
static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *error)
{
    fprintf(stderr, "pose_as_gpu: a queue on device %d\n", number_of(device));
    return next->clCreateCommandQueue(context, device, properties, error);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    const cl_uint n_own = sizeof own / sizeof(void *);
    next = target_dispatch;
    own.clGetDeviceIDs = get_device_ids;
    own.clGetDeviceInfo = get_device_info;
    own.clCreateCommandQueue = create_queue;
    *num_entries_ret = num_entries < n_own ? num_entries : n_own;
    *layer_dispatch_ret = &own;
    return CL_SUCCESS;
}
