/* An OpenCL layer (OPENCL_LAYERS) under which PoCL's devices are GPUs named "Posing GPU N".
 *   POSE_VENDOR      their vendor; by default NVIDIA
 *   POSE_MEMORY_KIB  their memory; by default PoCL's */
#include "opencl_layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 8 };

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

static cl_int get_device_info(cl_device_id device, cl_device_info name, ANSWER)
{
    const char *vendor = getenv("POSE_VENDOR"), *memory_kib = getenv("POSE_MEMORY_KIB");
    if (name == CL_DEVICE_TYPE) {
        const cl_device_type type = CL_DEVICE_TYPE_GPU;
        return answer(&type, sizeof type, room, out, size);
    }
    if (name == CL_DEVICE_VENDOR) {
        vendor = vendor ? vendor : "NVIDIA";
        return answer(vendor, strlen(vendor) + 1, room, out, size);
    }
    if (name == CL_DEVICE_NAME) {
        char text[32];
        snprintf(text, sizeof text, "Posing GPU %d", number_of(device));
        return answer(text, strlen(text) + 1, room, out, size);
    }
    if (memory_kib && (name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
        const cl_ulong bytes = strtoull(memory_kib, NULL, 10) << 10;
        return answer(&bytes, sizeof bytes, room, out, size);
    }
    return next->clGetDeviceInfo(device, name, room, out, size);
}

/* On stderr, which the client sends to the server with the task's report. */
static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *error)
{
    fprintf(stderr, "pose_as_gpu: a queue on device %d\n", number_of(device));
    return next->clCreateCommandQueue(context, device, properties, error);
}

static cl_icd_dispatch start_layer(void)
{
    return (cl_icd_dispatch){.clGetDeviceIDs = get_device_ids,
                             .clGetDeviceInfo = get_device_info,
                             .clCreateCommandQueue = create_queue};
}
