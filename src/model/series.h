#ifndef PERIASTRON_MODEL_SERIES_H
#define PERIASTRON_MODEL_SERIES_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_SAMPLES = 1 << 27 };

/* A dedispersed time series. `samples` are finite, and come from allocate_large(). */
typedef struct {
    float *samples;
    uint32_t n_samples;
    double sample_time_s;
} Series;

typedef struct {
    double low_hz, high_hz;
} ZapRange;

/* Frequencies spoilt by interference, in file order. An array released with free(). */
typedef struct {
    ZapRange *ranges;
    size_t count;
} ZapList;

#endif
