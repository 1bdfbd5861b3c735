#ifndef PERIASTRON_MODEL_ROW_H
#define PERIASTRON_MODEL_ROW_H

#include "model/delay.h"

#include <stdint.h>

enum { MAX_ROWS = 100 };

/* One line of a result. */
typedef struct {
    double frequency_hz;
    Template orbit;
    double power; /* The harmonic sum over the square root of n_harmonics. */
    double significance;
    uint32_t n_harmonics;
} Row;

/* Best first. */
typedef struct {
    Row rows[MAX_ROWS];
    size_t count;
} RowList;

#endif
