#ifndef PERIASTRON_DEDISPERSE_SERIES_INPUT_H
#define PERIASTRON_DEDISPERSE_SERIES_INPUT_H

#include "base/caller.h"
#include "clean/clean_options.h"
#include "model/geometry.h"
#include "model/series.h"
#include "telescope/reader.h"

/* From any file that the readers take to what prepare_series() needs: series_load(), and then,
 * unless it was a work unit, series_make_searchable(). */

/* The search that the user asked for. */
typedef struct {
    SearchSettings settings;
    bool box_given; /* -B was typed, so settings.box stays. */
    /* May be NULL. Only used with settings.whiten. */
    const ZapList *zaps;
} SearchRequest;

/* Unpadded, a pulsar between two bins loses over half its power, and a short series gives only a
 * rough frequency. So this is 2 at least, and up to 10 while the transform stays cheap. */
double default_padding(uint32_t n_samples);

/* Rewrites the samples so that noise has a mean power of 1 in every bin searched, however red it
 * was, and gives the settings to pass to prepare_series() along with request->zaps:
 *  - padded_length is the first tuned length that gives at least the padding asked for;
 *  - unless the box was given, it lets the search reach down to 1 Hz, or 3 cycles if that is more;
 *  - `whiten` stays on only if the box was given, since a running median narrow enough to reach so
 *    low would make noise look significant. Otherwise the ranges are zapped here. */
Status series_make_searchable(Series *series, SearchSettings *settings,
                              const SearchRequest *request, const Caller *caller, Error *err);

/* Which series to take from the files. All zeros are the defaults. */
typedef struct {
    bool has_dm; /* A file with channels needs it; a series must not contradict it. */
    double dm;
    ReaderOptions reading;
    CleanOptions cleaning;
} SeriesChoice;

/* Reads a series as it is stored, downsampled if asked, or dedisperses channels at choice->dm.
 * *facts describes the result: is_series is set, and channel_mhz is NULL. On failure *series is
 * zeroed; otherwise the caller releases its samples with free_large(). */
Status series_load(Series *series, Observation *facts, const char *const *paths, size_t n_paths,
                   const SeriesChoice *choice, const Caller *caller, Error *err);

#endif
