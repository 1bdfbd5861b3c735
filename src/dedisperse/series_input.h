#ifndef PERIASTRON_DEDISPERSE_SERIES_INPUT_H
#define PERIASTRON_DEDISPERSE_SERIES_INPUT_H

#include "base/caller.h"
#include "clean/clean_options.h"
#include "formats/zap_file.h"
#include "telescope/reader.h"

/* Which series to take from the files. All zeros are the defaults. */
typedef struct {
    bool has_dm; /* A file with channels needs it; a series must not contradict it. */
    double dm;
    ReaderOptions reading;
    CleanOptions cleaning;
    ZapDraft *lines; /* As a TrialSink's, for a file with channels. */
} SeriesChoice;

/* Reads a series as it is stored, downsampled if asked, or dedisperses channels at choice->dm.
 * *facts describes the result: is_series is set, and channel_mhz is NULL. On failure *series is
 * zeroed; otherwise the caller releases its samples with free_large(). */
Status series_load(Series *series, Observation *facts, const char *const *paths, size_t n_paths,
                   const SeriesChoice *choice, const Caller *caller, Error *err);

#endif
