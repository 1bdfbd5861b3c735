#ifndef PERIASTRON_MODEL_SERIES_H
#define PERIASTRON_MODEL_SERIES_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_SAMPLES = 1 << 27, MAX_TEMPLATES = 1 << 24 };

/* A dedispersed time series. `samples` are finite, and come from allocate_large(). */
typedef struct {
    float *samples;
    uint32_t n_samples;
    double sample_time_s;
} Series;

/* A trial circular orbit. The pulses arrive late by radius * sin(2 pi t / period + phase). */
typedef struct {
    float period_s, radius_lt_s, phase_rad;
} Template;

/* An array released with free(). */
typedef struct {
    Template *templates;
    size_t count;
} Bank;

typedef struct {
    double low_hz, high_hz;
} ZapRange;

/* Frequencies spoilt by interference, in file order. An array released with free(). */
typedef struct {
    ZapRange *ranges;
    size_t count;
} ZapList;

#endif
