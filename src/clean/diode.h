#ifndef PERIASTRON_CLEAN_DIODE_H
#define PERIASTRON_CLEAN_DIODE_H

#include "clean/clean_options.h"
#include "telescope/reader.h"

/* A noise diode, or whatever else switches the whole band between two levels, so strongly that each
 * spectrum shows whether it is on. Masks would take most of the data with it, and its lines would
 * leak far beyond any zapped range. See docs/interference.md. */
typedef struct {
    size_t n_channels; /* 0 if there is none. */
    /* With these weights a spectrum adds up to `off` without it, and to 1 more with it. */
    float *weights;
    double off, sigma;
    float *heights; /* What it adds to each channel. */
} Diode;

/* Looks at a few spectra, and reads the whole observation if they show one. To be freed even after
 * a failure. */
Status diode_find(Diode *diode, Reader *reader, const CleanOptions *options, const Caller *caller,
                  Error *err);

/* From spectra that are each the mean of n_averaged. */
void diode_subtract(const Diode *diode, float *spectra, size_t count, uint32_t n_averaged);

/* Leaves it zeroed. */
void diode_free(Diode *diode);

#endif
