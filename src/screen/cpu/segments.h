#ifndef PERIASTRON_SCREEN_CPU_SEGMENTS_H
#define PERIASTRON_SCREEN_CPU_SEGMENTS_H

#include "screen/engine.h"
#include "screen/narrow.h"

/* Resampling without copying. The output is cut into segments, and nearly every segment is a piece
 * of the series as it stands, so a pointer will do. Only the others are put together, as patches.
 */

enum { SEGMENT_SAMPLES = 32 };

/* The scaled series in rows of 2^log_columns, stored in narrow panels so that going down a column
 * stays on few pages. Panels overlap by a segment, which keeps any segment in one piece. */
typedef struct {
    char *samples;       /* Released with free_large(). */
    size_t sample_bytes; /* 2 for float16, 4 for float32. */
    uint32_t n_samples, n_rows, log_columns;
    double sum;
} StoredSeries;

Status stored_series_init(StoredSeries *stored, const ScreenSeries *series, uint32_t log_columns,
                          size_t sample_bytes, Narrow *narrow, Error *err);

/* The segment at (row, column) is table[column / SEGMENT_SAMPLES * segment_table_pitch() + row]. */
static inline size_t segment_table_pitch(const StoredSeries *stored)
{
    return (stored->n_rows + 7) / 8 * 8 | 8;
}

/* Both are multiples of 64. Usual orbits touch very little of the patches. */
size_t segment_table_bytes(const StoredSeries *stored);
size_t segment_patches_bytes(const StoredSeries *stored);

/* Fills the table and returns the mean of the valid outputs. A segment with none of these is NULL,
 * and the one in which they end is filled up with the mean. */
double segments_resample(const char **table, char *patches, const StoredSeries *stored,
                         const Resampler *resampler, Narrow *narrow);

#endif
