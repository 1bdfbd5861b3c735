#ifndef PERIASTRON_OPENCL_RECORDS_H
#define PERIASTRON_OPENCL_RECORDS_H

/* The sizes and records that the kernels use, from their own definition. */
#include "../../kernels/records.cl"

#endif
