/* The entry points of an OpenCL layer. The one file that includes this defines start_layer(). */
#ifndef PERIASTRON_TESTS_OPENCL_LAYER_H
#define PERIASTRON_TESTS_OPENCL_LAYER_H

#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

/* The last parameters of every clGet...Info call. */
#define ANSWER size_t room, void *out, size_t *size

static const cl_icd_dispatch *next;

/* Returns the calls that the layer takes over. Those left NULL go straight to `next`. */
static cl_icd_dispatch start_layer(void);

static cl_int answer(const void *value, size_t value_size, ANSWER)
{
    if (out && room < value_size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, value_size);
    if (size)
        *size = value_size;
    return CL_SUCCESS;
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
    static cl_icd_dispatch own;
    const cl_uint n_own = sizeof own / sizeof(void *);
    next = target_dispatch;
    own = start_layer();
    *num_entries_ret = num_entries < n_own ? num_entries : n_own;
    *layer_dispatch_ret = &own;
    return CL_SUCCESS;
}

#endif
