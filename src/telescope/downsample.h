#ifndef PERIASTRON_TELESCOPE_DOWNSAMPLE_H
#define PERIASTRON_TELESCOPE_DOWNSAMPLE_H

#include "telescope/reader.h"

/* The observation as it is with every `factor` spectra averaged into one; spectra left over at the
 * end are dropped. STATUS_BAD_VALUE if none remains. */
Status observation_downsample(Observation *coarse, const Observation *fine, uint32_t factor,
                              Error *err);

/* Like reader_read(), with `first` and `count` in averaged spectra. */
Status read_downsampled(Reader *reader, uint32_t factor, uint64_t first, size_t count,
                        float *spectra, Error *err);

#endif
