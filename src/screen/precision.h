#ifndef PERIASTRON_SCREEN_PRECISION_H
#define PERIASTRON_SCREEN_PRECISION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    PRECISION_COARSE, /* float32 arithmetic; the series, up to two intermediates and the powers may
                         each be rounded once to float16. */
    PRECISION_FINE,   /* float32 throughout. */
} Precision;

/* Powers above this are too near the end of float16's range for a coarse screen. */
#define COARSE_PEAK_LIMIT 32768.0

/* What is known so far of a series and its screening. */
typedef struct {
    uint32_t n_samples;
    bool is_whitened;
    double peak_power;
    double coarse_margin_share; /* Of a floor. */
    bool coarse_has_failed;     /* It let through too much, or was found wrong. */
} PrecisionFacts;

/* The coarsest precision that serves. An engine may deliver a finer one. */
Precision precision_needed(const PrecisionFacts *facts);

static inline size_t precision_bytes(Precision precision)
{
    return precision == PRECISION_COARSE ? 2 : 4;
}

#endif
