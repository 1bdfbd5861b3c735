#include "opencl/api.h"

#include "os/shared_library.h"

#include <stdbool.h>

Status opencl_load(OpenclApi *cl, Error *err)
{
#define LIST_FUNCTION(name) {"cl" #name, offsetof(OpenclApi, name)},
    static const LibraryFunction functions[] = {EACH_OPENCL_FUNCTION(LIST_FUNCTION)};
    const Status status = shared_library_load(cl, "OpenCL", 1, functions, COUNT_OF(functions), err);
    return status == STATUS_OK ? status : STATUS_DEVICE;
}

static const char *code_name(cl_int code)
{
#define NAMED(name)                                                                                \
    case name:                                                                                     \
        return #name
    switch (code) {
        NAMED(CL_DEVICE_NOT_FOUND);
        NAMED(CL_DEVICE_NOT_AVAILABLE);
        NAMED(CL_COMPILER_NOT_AVAILABLE);
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAMED(CL_OUT_OF_RESOURCES);
        NAMED(CL_OUT_OF_HOST_MEMORY);
        NAMED(CL_BUILD_PROGRAM_FAILURE);
        NAMED(CL_MAP_FAILURE);
        NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAMED(CL_INVALID_VALUE);
        NAMED(CL_INVALID_DEVICE);
        NAMED(CL_INVALID_CONTEXT);
        NAMED(CL_INVALID_COMMAND_QUEUE);
        NAMED(CL_INVALID_BINARY);
        NAMED(CL_INVALID_BUILD_OPTIONS);
        NAMED(CL_INVALID_WORK_GROUP_SIZE);
        NAMED(CL_INVALID_BUFFER_SIZE);
    default:
        return "error";
    }
}

static Status failure(Status status, cl_int code, const char *call, Error *err)
{
    return fail(err, status, "%s%s failed with %s (%d)",
                status == STATUS_DEVICE_MEMORY ? "device memory ran out: " : "", call,
                code_name(code), code);
}

Status opencl_status(cl_int code, const char *call, Error *err)
{
    if (code == CL_SUCCESS)
        return STATUS_OK;
    const bool is_memory =
        code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_INVALID_BUFFER_SIZE;
    return failure(is_memory ? STATUS_DEVICE_MEMORY : STATUS_DEVICE, code, call, err);
}

Status opencl_claim_status(cl_int code, const char *call, Error *err)
{
    if (code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY)
        return failure(STATUS_DEVICE_MEMORY, code, call, err);
    return opencl_status(code, call, err);
}
