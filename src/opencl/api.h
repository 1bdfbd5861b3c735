#ifndef PERIASTRON_OPENCL_API_H
#define PERIASTRON_OPENCL_API_H

#include "base/status.h"

#include <CL/cl.h>

/* The OpenCL library is opened at run time, so that the program starts without one. These are all
 * the functions we use; each is in OpenCL 1.1. */
#define EACH_OPENCL_FUNCTION(X)                                                                    \
    X(GetPlatformIDs)                                                                              \
    X(GetDeviceIDs)                                                                                \
    X(GetDeviceInfo)                                                                               \
    X(CreateContext)                                                                               \
    X(ReleaseContext)                                                                              \
    X(CreateCommandQueue)                                                                          \
    X(ReleaseCommandQueue)                                                                         \
    X(CreateBuffer)                                                                                \
    X(ReleaseMemObject)                                                                            \
    X(CreateProgramWithSource)                                                                     \
    X(CreateProgramWithBinary)                                                                     \
    X(BuildProgram)                                                                                \
    X(GetProgramInfo)                                                                              \
    X(GetProgramBuildInfo)                                                                         \
    X(ReleaseProgram)                                                                              \
    X(CreateKernel)                                                                                \
    X(SetKernelArg)                                                                                \
    X(ReleaseKernel)                                                                               \
    X(EnqueueNDRangeKernel)                                                                        \
    X(EnqueueReadBuffer)                                                                           \
    X(EnqueueWriteBuffer)                                                                          \
    X(EnqueueMapBuffer)                                                                            \
    X(EnqueueUnmapMemObject)                                                                       \
    X(GetEventInfo)                                                                                \
    X(ReleaseEvent)                                                                                \
    X(Flush)                                                                                       \
    X(Finish)

#define DECLARE_OPENCL_FUNCTION(name) __typeof__(cl##name) *(name);
typedef struct {
    EACH_OPENCL_FUNCTION(DECLARE_OPENCL_FUNCTION)
} OpenclApi;

/* STATUS_DEVICE if there is no library. */
Status opencl_load(OpenclApi *cl, Error *err);

/* STATUS_OK for CL_SUCCESS; else STATUS_DEVICE or STATUS_DEVICE_MEMORY, naming the call and code.
 */
Status opencl_status(cl_int code, const char *call, Error *err);

/* The same for calls that claim memory, where drivers give several codes for the lack of it. */
Status opencl_claim_status(cl_int code, const char *call, Error *err);

/* For the functions that return their code: `TRY(CL(cl, err, Flush, queue));` */
#define CL(cl, err, name, ...) opencl_status((cl)->name(__VA_ARGS__), "cl" #name, err)

#endif
