#ifndef PERIASTRON_SEARCH_PREPARED_H
#define PERIASTRON_SEARCH_PREPARED_H

#include "base/caller.h"
#include "exact/gpu/device_series.h"
#include "model/geometry.h"
#include "model/series.h"

/* A series made ready to search: whitened if asked, in double precision, with zero mean. */
typedef struct {
    double *samples;         /* May be NULL if they are on a device. */
    DeviceSeries *on_device; /* Not owned. */
    double mean_power;       /* Over its whole spectrum; 0 for a constant series. */
    Geometry geometry;
    SearchSettings settings;
    uint64_t fingerprint; /* Of the input, the settings and the zap list. */
    /* For a telescope's file: the fingerprint's lower half as release 1.0 had it. Otherwise 0. */
    uint32_t float32_fingerprint;
} PreparedSeries;

/* Takes over series->samples, success or not. A `checksum` other than 0 stands for theirs. `zaps`
 * may be NULL. Needs no Searcher, so the next series can be prepared on another thread while this
 * one is searched. */
Status prepare_series(PreparedSeries *prepared, Series *series, uint32_t checksum,
                      const SearchSettings *settings, const ZapList *zaps, const Caller *caller,
                      Error *err);

/* Sets the fingerprints, given the geometry and the settings. A checksum other than 0 stands for
 * the input's samples, which are then not read. */
void prepared_series_identify(PreparedSeries *prepared, const float *samples, uint32_t checksum,
                              const ZapList *zaps, const Caller *caller);

/* Accepts a zeroed series. */
void prepared_series_free(PreparedSeries *prepared);

#endif
