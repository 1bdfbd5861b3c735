#ifndef PERIASTRON_TELESCOPE_SERIES_WRITER_H
#define PERIASTRON_TELESCOPE_SERIES_WRITER_H

#include "base/caller.h"
#include "telescope/observation.h"

typedef enum {
    SERIES_BIN4,    /* A work unit of 4 bits. */
    SERIES_BINARY,  /* A work unit of 8 bits. */
    SERIES_PRESTO,  /* float32 in a .dat, with its .inf. */
    SERIES_SIGPROC, /* float32 in a .tim. */
} SeriesFormat;

/* With its dot. */
const char *series_format_extension(SeriesFormat format);

/* By the end of the name, in either case of letters. False for any other. */
bool series_format_of(SeriesFormat *format, const char *path);

/* How much of a series to export. PRESTO transforms only an even count of samples. */
uint64_t series_format_usable_samples(SeriesFormat format, uint64_t n_samples);

/* Writes a time series piece by piece. It holds no file open between calls, so thousands can be
 * under way at once, each used by one thread at a time. */
typedef struct SeriesWriter SeriesWriter;

/* `origin` is the observation that the series comes from, with or without channels: it gives the
 * length, times, position and band. Up to about buffer_bytes are gathered between writes. */
Status series_writer_open(SeriesWriter **writer, const char *path, SeriesFormat format,
                          const Observation *origin, double dm, size_t buffer_bytes,
                          const Caller *caller, Error *err);

/* Floats are stored as they are. For a work unit they must have zero mean, and each call's samples
 * are scaled to fill the few levels, so that noise reads back with unit variance: pass thousands at
 * a time. At 4 bits an odd last sample is dropped, as is whatever goes beyond the origin's length.
 */
Status series_writer_append(SeriesWriter *writer, const float *samples, size_t count, Error *err);

/* Once every sample is appended: puts it all on disk, still under a temporary name. */
Status series_writer_finish(SeriesWriter *writer, Error *err);

/* Gives a finished series its name. */
Status series_writer_publish(SeriesWriter *writer, Error *err);

/* Removes whatever is not published. Accepts NULL. */
void series_writer_close(SeriesWriter *writer);

/* All those steps for origin->n_samples samples at origin->dm. */
Status series_write_whole(const char *path, SeriesFormat format, const Observation *origin,
                          const float *samples, const Caller *caller, Error *err);

#endif
