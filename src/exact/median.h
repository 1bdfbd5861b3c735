#ifndef PERIASTRON_EXACT_MEDIAN_H
#define PERIASTRON_EXACT_MEDIAN_H

#include <stddef.h>
#include <stdint.h>

/* The very values of running_median_plain(), in a time per value that does not grow with the box
 * for noise, and slowly for anything else. Values must be +0 or more. The medians replace the first
 * n_medians of them. `scratch` has room for box + 1 values. */
void running_median(double *values, size_t n_medians, uint32_t box, double *scratch);

#endif
