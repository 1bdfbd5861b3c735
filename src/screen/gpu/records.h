#ifndef PERIASTRON_SCREEN_GPU_RECORDS_H
#define PERIASTRON_SCREEN_GPU_RECORDS_H

/* The sizes and records that the kernels use, from their own definition. */
#include "../../../kernels/records.cl"

#endif
