#ifndef PERIASTRON_MODEL_ROBUST_H
#define PERIASTRON_MODEL_ROBUST_H

#include <stddef.h>

/* The mean and standard deviation of Gaussian values, whatever a minority of them does. */
typedef struct {
    float centre, sigma;
} RobustSpread;

/* From the median and the median deviation of at least one value. Overwrites the values. */
RobustSpread robust_spread(float *values, size_t count);

/* Reorders the values. For an even count, the mean of the middle two. */
float median_of(float *values, size_t count);
double median_of_doubles(double *values, size_t count);

#endif
