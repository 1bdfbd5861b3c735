#ifndef PERIASTRON_CLEAN_CLEANER_H
#define PERIASTRON_CLEAN_CLEANER_H

#include "base/caller.h"
#include "clean/clean_options.h"
#include "telescope/reader.h"

/* Streams an observation's spectra ready to add up: downsampled, each channel with zero mean and
 * unit variance, and zeros in place of interference. The values do not depend on the number of
 * threads. docs/dedisperse.md describes the masks. */
typedef struct Cleaner Cleaner;

/* Starts at the first spectrum. The reader must have channels, and outlive the cleaner. */
Status cleaner_open(Cleaner **cleaner, Reader *reader, const CleanOptions *options,
                    const Caller *caller, Error *err);

/* The reader's, with the sample time and count after downsampling. */
const Observation *cleaner_observation(const Cleaner *cleaner);

/* How many samples each call of cleaner_next() gives, but for the last. */
size_t cleaner_batch_length(const Cleaner *cleaner);

/* Puts sample t of channel c in channels[c * stride + t], for t below *count, which is 0 after the
 * end. `stride` is at least the batch length. */
Status cleaner_next(Cleaner *cleaner, float *channels, size_t stride, size_t *count, Error *err);

/* Shares, from 0 to 1, of the data so far. They may overlap. */
typedef struct {
    double in_bad_channels; /* Ignored and dead ones included. */
    double in_bursts;
} MaskedShares;

MaskedShares cleaner_masked(const Cleaner *cleaner);

/* Logs those shares unless they are 0, as a warning if they are large. */
void cleaner_log_masked(const Cleaner *cleaner);

/* Accepts NULL. */
void cleaner_close(Cleaner *cleaner);

#endif
