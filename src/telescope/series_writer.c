#include "telescope/series_writer.h"

#include "base/memory.h"
#include "os/file.h"
#include "telescope/presto/writer.h"
#include "telescope/sigproc/header.h"
#include "telescope/workunit/writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A call's samples are scaled by their own variance, steadied by this many from before. */
enum { REMEMBERED_SAMPLES = 2048, LEAST_BUFFER_BYTES = 1024 };

static const struct {
    const char *extension;
    unsigned bits;
} formats[] = {
    [SERIES_BIN4] = {".bin4", 4},
    [SERIES_BINARY] = {".binary", 8},
    [SERIES_PRESTO] = {".dat", 32},
    [SERIES_SIGPROC] = {".tim", 32},
};

struct SeriesWriter {
    AtomicFile samples, inf;
    unsigned bits;
    PackSamples *pack;
    uint8_t *buffer;
    size_t capacity, size;
    uint64_t n_samples_left;
    double variance; /* 0 before there is any. */
    bool has_unpaired;
    float unpaired; /* At 4 bits, a sample that waits for the other half of its byte. */
};

const char *series_format_extension(SeriesFormat format)
{
    return formats[format].extension;
}

bool series_format_of(SeriesFormat *format, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (path_has_extension(path, formats[i].extension)) {
            *format = (SeriesFormat)i;
            return true;
        }
    }
    return false;
}

uint64_t series_format_usable_samples(SeriesFormat format, uint64_t n_samples)
{
    return format == SERIES_PRESTO && n_samples > 1 ? n_samples / 2 * 2 : n_samples;
}

static Status stage_inf(SeriesWriter *writer, const char *path, const Observation *origin,
                        double dm, Error *err)
{
    char *inf_path = presto_inf_path(path, err);
    char *text = presto_inf_text(path, origin, dm, err);
    Status status =
        inf_path && text ? atomic_file_open(&writer->inf, inf_path, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = atomic_file_append(&writer->inf, text, strlen(text), false, err);
    free(inf_path);
    free(text);
    return status;
}

static Status begin(SeriesWriter *writer, const char *path, SeriesFormat format,
                    const Observation *origin, double dm, Error *err)
{
    TRY(atomic_file_open(&writer->samples, path, err));
    if (format == SERIES_PRESTO) {
        TRY(atomic_file_append(&writer->samples, "", 0, false, err)); /* Gives back its handle. */
        return stage_inf(writer, path, origin, dm, err);
    }
    if (format == SERIES_SIGPROC) {
        SigprocHeaderBytes header;
        sigproc_series_header(&header, origin, dm);
        return atomic_file_append(&writer->samples, header.bytes, header.size, false, err);
    }
    WorkunitHeader header;
    if (workunit_sample_bits(path) != writer->bits)
        return fail(err, STATUS_BAD_VALUE, "%s: with this name it would not be read at %u bits",
                    path, writer->bits);
    if (workunit_describe(&header, origin, dm, writer->bits, err) != STATUS_OK)
        return fail(err, STATUS_BAD_VALUE, "%s: %s", path, err->text);
    return atomic_file_append(&writer->samples, &header, sizeof header, false, err);
}

Status series_writer_open(SeriesWriter **writer, const char *path, SeriesFormat format,
                          const Observation *origin, double dm, size_t buffer_bytes,
                          const Caller *caller, Error *err)
{
    *writer = NULL;
    SeriesWriter *opened = allocate(1, sizeof *opened, err);
    if (!opened)
        return STATUS_NO_MEMORY;
    opened->bits = formats[format].bits;
    opened->n_samples_left = origin->n_samples;
    opened->pack =
        FOR_VECTORS(caller->vectors, pack_samples_plain, pack_samples_avx2, pack_samples_avx2);
    opened->capacity = MAX(buffer_bytes, LEAST_BUFFER_BYTES);
    opened->buffer = allocate(opened->capacity, 1, err);
    const Status status =
        opened->buffer ? begin(opened, path, format, origin, dm, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        *writer = opened;
    else
        series_writer_close(opened);
    return status;
}

static Status flush(SeriesWriter *writer, bool last, Error *err)
{
    const size_t size = writer->size;
    writer->size = 0;
    return atomic_file_append(&writer->samples, writer->buffer, size, last, err);
}

/* The samples must fill whole bytes. */
static Status store(SeriesWriter *writer, const float *samples, size_t count,
                    const Quantiser *quantiser, Error *err)
{
    const size_t n_bytes = count * writer->bits / 8;
    if (writer->size + n_bytes > writer->capacity && writer->size > 0)
        TRY(flush(writer, false, err));
    if (!quantiser && n_bytes > writer->capacity)
        return atomic_file_append(&writer->samples, samples, n_bytes, false, err);
    for (size_t done = 0, n_now; done < count; done += n_now) {
        if (done > 0)
            TRY(flush(writer, false, err));
        n_now = MIN(count - done, writer->capacity * 8 / writer->bits);
        if (quantiser)
            writer->pack(writer->buffer + writer->size, samples + done, n_now, writer->bits,
                         quantiser);
        else
            memcpy(writer->buffer + writer->size, samples, n_bytes);
        writer->size += n_now * writer->bits / 8;
    }
    return STATUS_OK;
}

static Quantiser fitted_quantiser(SeriesWriter *writer, const float *samples, size_t count)
{
    const double n_before = writer->variance > 0 ? REMEMBERED_SAMPLES : 0;
    writer->variance =
        (sum_of_squares(samples, count) + n_before * writer->variance) / ((double)count + n_before);
    Quantiser quantiser = workunit_quantiser(writer->bits);
    /* The floor keeps the gain finite over a long masked stretch. */
    quantiser.levels_per_sigma /= (float)sqrt(fmax(writer->variance, 1e-30));
    return quantiser;
}

Status series_writer_append(SeriesWriter *writer, const float *samples, size_t count, Error *err)
{
    count = (size_t)MIN(count, writer->n_samples_left);
    writer->n_samples_left -= count;
    if (writer->bits == 32 || count == 0)
        return store(writer, samples, count, NULL, err);
    const Quantiser quantiser = fitted_quantiser(writer, samples, count);
    if (writer->has_unpaired) {
        TRY(store(writer, (const float[]){writer->unpaired, samples[0]}, 2, &quantiser, err));
        samples++;
        count--;
    }
    writer->has_unpaired = writer->bits == 4 && count % 2 == 1;
    if (writer->has_unpaired)
        writer->unpaired = samples[--count];
    return store(writer, samples, count, &quantiser, err);
}

Status series_writer_finish(SeriesWriter *writer, Error *err)
{
    if (writer->inf.path)
        TRY(atomic_file_append(&writer->inf, "", 0, true, err));
    return flush(writer, true, err);
}

Status series_writer_publish(SeriesWriter *writer, Error *err)
{
    if (writer->inf.path)
        TRY(atomic_file_commit(&writer->inf, err));
    return atomic_file_commit(&writer->samples, err);
}

void series_writer_close(SeriesWriter *writer)
{
    if (!writer)
        return;
    atomic_file_discard(&writer->samples);
    atomic_file_discard(&writer->inf);
    free(writer->buffer);
    free(writer);
}

Status series_write_whole(const char *path, SeriesFormat format, const Observation *origin,
                          const float *samples, const Caller *caller, Error *err)
{
    SeriesWriter *writer;
    TRY(series_writer_open(&writer, path, format, origin, origin->dm, 1 << 20, caller, err));
    Status status = series_writer_append(writer, samples, origin->n_samples, err);
    if (status == STATUS_OK)
        status = series_writer_finish(writer, err);
    if (status == STATUS_OK)
        status = series_writer_publish(writer, err);
    series_writer_close(writer);
    return status;
}
