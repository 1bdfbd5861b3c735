#ifndef PERIASTRON_BENCH_CORE_LIMITS_H
#define PERIASTRON_BENCH_CORE_LIMITS_H

#include <stddef.h>

/* What one core can do at best, by the process's CPU time. */

/* Multiply-adds of single floats a second, with the console's vectors. */
double core_multiply_add_rate(void);

/* Bytes a second, reading this memory over and over. */
double core_read_rate(const void *memory, size_t n_bytes);

#endif
