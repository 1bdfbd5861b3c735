#include "screen/cpu/segments.h"

#include "base/memory.h"
#include "exact/runs.h"

#include <string.h>

enum { PANEL_COLUMNS = 128, PANEL_PITCH = PANEL_COLUMNS + SEGMENT_SAMPLES };

static size_t place_of(const StoredSeries *stored, size_t sample)
{
    const size_t row = sample >> stored->log_columns,
                 column = sample - (row << stored->log_columns);
    return ((column / PANEL_COLUMNS * stored->n_rows + row) * PANEL_PITCH +
            column % PANEL_COLUMNS) *
           stored->sample_bytes;
}

static inline float value_at(const char *bytes, size_t sample_bytes)
{
    float value;
    if (sample_bytes == sizeof value) {
        memcpy(&value, bytes, sizeof value);
        return value;
    }
    /* A float16's fields in a float32's places, then the difference of their biases. */
    uint16_t half;
    memcpy(&half, bytes, sizeof half);
    const uint32_t bits = (half & 0x8000U) << 16 | (half & 0x7FFFU) << 13;
    memcpy(&value, &bits, sizeof value);
    return value * 0x1p112F;
}

static double sum_of(const StoredSeries *stored, size_t first, size_t end)
{
    double sum = 0;
    for (size_t sample = first; sample < end; sample++)
        sum += value_at(stored->samples + place_of(stored, sample), stored->sample_bytes);
    return sum;
}

/* In lanes, which compilers make vector code. */
static inline double sum_of_panel_row(const char *bytes, size_t sample_bytes)
{
    enum { LANES = 8 };
    double lanes[LANES] = {0}, sum = 0;
    for (size_t first = 0; first < PANEL_COLUMNS; first += LANES)
        for (size_t j = 0; j < LANES; j++)
            lanes[j] += value_at(bytes + (first + j) * sample_bytes, sample_bytes);
    for (size_t j = 0; j < LANES; j++)
        sum += lanes[j];
    return sum;
}

/* Converts samples from `first` on, with zeros past the series' end. */
static void store_samples(char *out, const ScreenSeries *series, size_t first, size_t count,
                          size_t sample_bytes, Narrow *narrow)
{
    const size_t n_samples = series->geometry.n_samples;
    const size_t n_present = first < n_samples ? MIN(count, n_samples - first) : 0;
    size_t done = n_present / SEGMENT_SAMPLES * SEGMENT_SAMPLES;
    if (done > 0)
        narrow(out, series->samples + first, done, series->scale);
    for (; done < count; done += SEGMENT_SAMPLES) {
        double segment[SEGMENT_SAMPLES] = {0};
        for (size_t j = done; j < n_present; j++)
            segment[j - done] = series->samples[first + j];
        narrow(out + done * sample_bytes, segment, SEGMENT_SAMPLES, series->scale);
    }
}

Status stored_series_init(StoredSeries *stored, const ScreenSeries *series, uint32_t log_columns,
                          size_t sample_bytes, Narrow *narrow, Error *err)
{
    const uint32_t n_samples = series->geometry.n_samples;

    *stored = (StoredSeries){.sample_bytes = sample_bytes,
                             .n_samples = n_samples,
                             .n_rows = ((n_samples - 1) >> log_columns) + 1,
                             .log_columns = log_columns};
    stored->samples = allocate_large(
        ((size_t)stored->n_rows << log_columns) / PANEL_COLUMNS * PANEL_PITCH, sample_bytes, err);
    if (!stored->samples)
        return STATUS_NO_MEMORY;
    for (size_t first = 0; first < n_samples; first += PANEL_COLUMNS) {
        char *row = stored->samples + place_of(stored, first);
        store_samples(row, series, first, PANEL_PITCH, sample_bytes, narrow);
        stored->sum += sample_bytes == sizeof(float) ? sum_of_panel_row(row, sizeof(float))
                                                     : sum_of_panel_row(row, sizeof(uint16_t));
    }
    return STATUS_OK;
}

static size_t segments_in_row(const StoredSeries *stored)
{
    return ((size_t)1 << stored->log_columns) / SEGMENT_SAMPLES;
}

size_t segment_table_bytes(const StoredSeries *stored)
{
    return segments_in_row(stored) * segment_table_pitch(stored) * sizeof(char *);
}

size_t segment_patches_bytes(const StoredSeries *stored)
{
    return ((size_t)stored->n_rows << stored->log_columns) * stored->sample_bytes;
}

typedef struct {
    StoredSeries stored;
    const char **table;
    char *patch; /* The one being put together. */
} Builder;

static inline void set_segment(const Builder *builder, size_t output, const char *segment)
{
    const StoredSeries *stored = &builder->stored;
    const size_t column = output & (((size_t)1 << stored->log_columns) - 1);
    builder->table[column / SEGMENT_SAMPLES * segment_table_pitch(stored) +
                   (output >> stored->log_columns)] = segment;
}

/* Samples that all belong to one segment. */
static inline void add_to_patch(Builder *builder, size_t output, size_t source, size_t count)
{
    const StoredSeries *stored = &builder->stored;
    const size_t at = output % SEGMENT_SAMPLES;
    memcpy(builder->patch + at * stored->sample_bytes, stored->samples + place_of(stored, source),
           count * stored->sample_bytes);
    if (at + count == SEGMENT_SAMPLES) {
        set_segment(builder, output, builder->patch);
        builder->patch += SEGMENT_SAMPLES * stored->sample_bytes;
    }
}

/* Whole segments, as far as `end` or the end of the output's row or the source's. Returns how many
 * samples that was. */
static inline size_t add_segments(const Builder *builder, size_t output, size_t source, size_t end)
{
    const StoredSeries *stored = &builder->stored;
    const size_t last_column = ((size_t)1 << stored->log_columns) - 1;
    const size_t room = last_column - MAX(output & last_column, source & last_column);
    const size_t count = MIN((end - output) / SEGMENT_SAMPLES, room / SEGMENT_SAMPLES + 1);
    const size_t pitch = segment_table_pitch(stored), step = SEGMENT_SAMPLES * stored->sample_bytes;
    const size_t to_next_panel =
        ((size_t)stored->n_rows * PANEL_PITCH - PANEL_COLUMNS) * stored->sample_bytes + step;
    size_t entry =
        (output & last_column) / SEGMENT_SAMPLES * pitch + (output >> stored->log_columns);
    size_t place = place_of(stored, source);
    for (size_t j = source / SEGMENT_SAMPLES + 1, stop = j + count; j < stop; j++, entry += pitch) {
        builder->table[entry] = stored->samples + place;
        place += j % (PANEL_COLUMNS / SEGMENT_SAMPLES) ? step : to_next_panel;
    }
    return count * SEGMENT_SAMPLES;
}

static inline void add_run(Builder *builder, Run run)
{
    const size_t end = (size_t)run.first + run.count;
    for (size_t output = run.first, source = run.source, count; output < end;
         output += count, source += count) {
        count = MIN(SEGMENT_SAMPLES - output % SEGMENT_SAMPLES, end - output);
        if (count == SEGMENT_SAMPLES)
            count = add_segments(builder, output, source, end);
        else
            add_to_patch(builder, output, source, count);
    }
}

static void add_padding(const Builder *builder, size_t n_valid, double mean, Narrow *narrow)
{
    const StoredSeries *stored = &builder->stored;
    const size_t at = n_valid % SEGMENT_SAMPLES;
    size_t output = n_valid - at;
    if (at > 0) {
        double means[SEGMENT_SAMPLES];
        float narrowed[SEGMENT_SAMPLES];
        for (size_t j = 0; j < SEGMENT_SAMPLES; j++)
            means[j] = mean;
        narrow(narrowed, means, SEGMENT_SAMPLES, 1);
        memcpy(builder->patch + at * stored->sample_bytes, narrowed,
               (SEGMENT_SAMPLES - at) * stored->sample_bytes);
        set_segment(builder, output, builder->patch);
        output += SEGMENT_SAMPLES;
    }
    for (; output < (size_t)stored->n_rows << stored->log_columns; output += SEGMENT_SAMPLES)
        set_segment(builder, output, NULL);
}

double segments_resample(const char **table, char *patches, const StoredSeries *stored,
                         const Resampler *resampler, Narrow *narrow)
{
    Builder builder = {.stored = *stored, .table = table, .patch = patches};
    /* The whole series' sum, less the samples that are skipped, plus those that are repeated. */
    double sum = stored->sum;
    size_t next_source = 0;
    RunIterator runs = runs_begin(resampler, 0, resampler->n_valid);
    Run run = {0}, next = {0};
    for (bool more = true; more; run = next) {
        /* Each run is added one step late, when the samples at its ends have been fetched. */
        more = runs_next(&runs, &next);
        if (more) {
            const char *last = stored->samples + place_of(stored, next.source + next.count - 1);
            __builtin_prefetch(last);
            __builtin_prefetch(last + 32);
        }
        sum += sum_of(stored, run.source, next_source) - sum_of(stored, next_source, run.source);
        next_source = (size_t)run.source + run.count;
        add_run(&builder, run);
    }
    sum -= sum_of(stored, next_source, stored->n_samples);
    const double mean = sum / MAX(resampler->n_valid, 1);
    add_padding(&builder, resampler->n_valid, mean, narrow);
    return mean;
}
