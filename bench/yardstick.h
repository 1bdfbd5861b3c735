#ifndef PERIASTRON_BENCH_YARDSTICK_H
#define PERIASTRON_BENCH_YARDSTICK_H

#include "base/status.h"

#include <stdint.h>

/* The unit that CPU speeds are given in: the CPU time of FFTW's float real FFT of this length, out
 * of place on one thread, planned with FFTW_ESTIMATE. The least of at least three runs; planning
 * is left out. No other thread of the process may be busy. */
Status cpu_yardstick(double *time_s, uint32_t padded_length, Error *err);

#endif
