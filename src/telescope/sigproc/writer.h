#ifndef PERIASTRON_TELESCOPE_SIGPROC_WRITER_H
#define PERIASTRON_TELESCOPE_SIGPROC_WRITER_H

#include "telescope/observation.h"

#include <stddef.h>

typedef struct {
    uint8_t bytes[1024];
    size_t size;
} SigprocHeaderBytes;

/* For a .tim of float32 that was made from `origin`, which may have channels or not. */
void sigproc_series_header(SigprocHeaderBytes *header, const Observation *origin, double dm);

/* For a .fil with evenly spaced channels, of unsigned integers or, at 32 bits, floats. */
void sigproc_filterbank_header(SigprocHeaderBytes *header, const Observation *observation,
                               unsigned bits);

#endif
