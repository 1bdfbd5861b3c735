/* An OpenCL layer (OPENCL_LAYERS) that keeps a copy of each program that is built.
 *   CAPTURE_FILE  gets the options and then the source, each ended by a NUL
 *   CAPTURE_LAST  the process ends, with status 0, instead of building a source that holds this */
#include "opencl_layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static cl_int build(cl_program program, cl_uint n_devices, const cl_device_id *devices,
                    const char *options, void(CL_CALLBACK *notify)(cl_program, void *), void *user)
{
    static char source[1 << 20];
    const char *path = getenv("CAPTURE_FILE"), *last = getenv("CAPTURE_LAST");
    FILE *file = path ? fopen(path, "ab") : NULL;
    if (!file || next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL) ||
        fprintf(file, "%s%c%s%c", options ? options : "", 0, source, 0) < 0 || fclose(file) != 0)
        abort();
    if (last && strstr(source, last))
        _exit(0);
    return next->clBuildProgram(program, n_devices, devices, options, notify, user);
}

static cl_icd_dispatch start_layer(void)
{
    return (cl_icd_dispatch){.clBuildProgram = build};
}
