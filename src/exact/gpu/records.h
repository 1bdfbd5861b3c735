#ifndef PERIASTRON_EXACT_GPU_RECORDS_H
#define PERIASTRON_EXACT_GPU_RECORDS_H

/* The sizes and records that the kernels use, from their own definition. */
#include "../../../kernels/exact_records.cl"

#endif
