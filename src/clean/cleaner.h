#ifndef PERIASTRON_CLEAN_CLEANER_H
#define PERIASTRON_CLEAN_CLEANER_H

#include "clean/clean_options.h"
#include "clean/findings.h"
#include "clean/passes.h"
#include "telescope/observation.h"

/* Makes an observation's spectra ready to add up, a batch after the other: each channel with zero
 * mean and unit variance, and zeros in place of interference. The values depend neither on the
 * passes nor on their threads. docs/dedisperse.md describes the masks. */
typedef struct Cleaner Cleaner;

/* How many spectra each batch has, but for the last. */
size_t clean_batch_length(const Observation *observation);

/* What a cleaner takes to remember its decisions. */
uint64_t cleaner_memory_bytes(const Observation *observation);

/* Starts at the first spectrum. The observation must have channels, and outlive the cleaner. */
Status cleaner_open(Cleaner **cleaner, const Observation *observation, const CleanOptions *options,
                    bool remembers, Error *err);

/* For one that remembers and has done the last batch: starts again, and from now on only applies
 * what it decided. If a batch then comes out otherwise, that is STATUS_WRONG_ANSWER on a device and
 * STATUS_FILE on the host. */
void cleaner_rewind(Cleaner *cleaner);

/* Puts the next batch, which lies in one of the passes' arrays, in their window from `column` on.
 * After a rewind `spectra` may be NULL, if the passes have kept them. */
Status cleaner_next(Cleaner *cleaner, CleanPasses *passes, const void *spectra, size_t count,
                    size_t column, Error *err);

/* Of all levels so far. */
int64_t cleaner_total(const Cleaner *cleaner);

const MaskMap *cleaner_mask(const Cleaner *cleaner);

/* Logs the shares that were masked unless they are 0, as a warning if they are large. */
void cleaner_log_masked(const Cleaner *cleaner, const Caller *caller);

/* Accepts NULL. */
void cleaner_close(Cleaner *cleaner);

#endif
