#include "formats/workunit.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/input_file.h"
#include "os/path.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

_Static_assert(sizeof(WorkunitHeader) == 1168 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the header is read and written as it lies in memory");

enum { CHUNK_BYTES = 1 << 16 };

/* Within these, every sample is a normal float32. */
static const double MIN_SCALE = 1e-30, MAX_SCALE = 1e30;

unsigned workunit_sample_bits(const char *path)
{
    const char *name = path_base_name(path);
    return strcasestr(name, ".binary") ? 8 : strcasestr(name, ".bin4") ? 4 : 0;
}

static Status check_name(const char *path, Error *err)
{
    if (workunit_sample_bits(path) == 0)
        return fail(err, STATUS_UNKNOWN_INPUT,
                    "%s: unknown type: a work unit has .bin4 or .binary in its name", path);
    return STATUS_OK;
}

static Status check_header(const WorkunitHeader *header, const char *path, Error *err)
{
    if (header->n_samples < 1 || header->n_samples > MAX_SAMPLES)
        return fail(err, STATUS_BAD_VALUE,
                    "%s: header: the sample count, %u, is outside the range 1 to %d", path,
                    header->n_samples, MAX_SAMPLES);
    const double sample_time_s = header->sample_time_us * 1e-6;
    if (!(sample_time_s >= MIN_SAMPLE_TIME_S && sample_time_s <= MAX_SAMPLE_TIME_S))
        return fail(err, STATUS_BAD_VALUE,
                    "%s: header: the sample time, %g s, is outside the range %g to %g", path,
                    sample_time_s, MIN_SAMPLE_TIME_S, MAX_SAMPLE_TIME_S);
    if (!(fabs(header->scale) >= MIN_SCALE && fabs(header->scale) <= MAX_SCALE))
        return fail(err, STATUS_BAD_VALUE,
                    "%s: header: the scale, %g, is outside the range %g to %g", path, header->scale,
                    MIN_SCALE, MAX_SCALE);
    return STATUS_OK;
}

/* zlib reads a plain file too, unless that happens to start with gzip's mark. */
typedef struct {
    gzFile zlib;
    InputFile plain;
    uint64_t n_plain_bytes_read;
} WorkunitFile;

/* The mark is then the last digits of the sample time. Real gzip data go on with an 8, and make no
 * header that is sound and fits the file's size. */
static bool only_looks_gzipped(const InputFile *file)
{
    WorkunitHeader header;
    Error ignored;
    if (input_file_read(file, 0, &header, sizeof header, &ignored) != STATUS_OK ||
        check_header(&header, file->path, &ignored) != STATUS_OK)
        return false;
    const uint64_t size =
        sizeof header + (uint64_t)header.n_samples * workunit_sample_bits(file->path) / 8;
    return ((const uint8_t *)&header)[2] != Z_DEFLATED || file->size == size ||
           file->size == size + 1;
}

/* Gives fewer than `wanted` bytes only at the end of a sound file. */
static Status read_bytes(WorkunitFile *source, void *bytes, size_t wanted, size_t *count,
                         const char *path, Error *err)
{
    if (source->plain.path) {
        const uint64_t offset = source->n_plain_bytes_read;
        *count = (size_t)MIN(wanted, source->plain.size - offset);
        source->n_plain_bytes_read += *count;
        return input_file_read(&source->plain, offset, bytes, *count, err);
    }
    gzFile file = source->zlib;
    *count = gzfread(bytes, 1, wanted, file);
    int code;
    const char *message = gzerror(file, &code); /* It starts with the path. */
    switch (code) {
    case Z_OK:
        return STATUS_OK;
    case Z_MEM_ERROR:
        return fail(err, STATUS_NO_MEMORY, "%s: out of memory", path);
    case Z_BUF_ERROR:
        return fail(err, STATUS_FILE, "%s: cut short: the gzip data break off after %lld bytes",
                    path, (long long)gzoffset(file));
    case Z_DATA_ERROR:
        return fail(err, STATUS_FILE, "%s: the gzip data are corrupt before byte %lld", message,
                    (long long)gzoffset(file));
    default:
        return fail(err, STATUS_FILE, "cannot read %s", message);
    }
}

static Status read_header(WorkunitHeader *header, WorkunitFile *file, const char *path, Error *err)
{
    size_t count;
    TRY(read_bytes(file, header, sizeof *header, &count, path, err));
    if (count == 0)
        return fail(err, STATUS_FILE, "%s: the file is empty", path);
    if (count < sizeof *header)
        return fail(err, STATUS_FILE, "%s: cut short after %zu of the header's %zu bytes", path,
                    count, sizeof *header);
    enum { LAST = WORKUNIT_TEXT_BYTES - 1 };
    header->source_name[LAST] = header->original_file[LAST] = '\0';
    header->project_id[LAST] = header->observers[LAST] = '\0';
    return check_header(header, path, err);
}

/* `levels` holds the sample for each stored code. */
static void unpack(float *samples, const uint8_t *bytes, size_t n_bytes, unsigned bits,
                   const float *levels)
{
    if (bits == 8) {
        for (size_t i = 0; i < n_bytes; i++)
            samples[i] = levels[bytes[i]];
        return;
    }
    for (size_t i = 0; i < n_bytes; i++) {
        samples[2 * i] = levels[bytes[i] >> 4];
        samples[2 * i + 1] = levels[bytes[i] & 15];
    }
}

/* Goes on to the end of the file, where gzip keeps its checksum. */
static Status read_samples(float *samples, const WorkunitHeader *header, WorkunitFile *file,
                           const char *path, const Caller *caller, Error *err)
{
    const unsigned bits = workunit_sample_bits(path), per_byte = bits == 4 ? 2 : 1;
    float levels[256];
    for (int code = 0; code < 256; code++)
        levels[code] = (float)((code < 128 ? code : code - 256) / header->scale);
    samples[header->n_samples - 1] = 0; /* An odd one out is not stored. */

    const size_t n_bytes = header->n_samples / per_byte;
    size_t done = 0;
    for (size_t count = CHUNK_BYTES; count == CHUNK_BYTES; done += count) {
        uint8_t chunk[CHUNK_BYTES];
        TRY(read_bytes(file, chunk, sizeof chunk, &count, path, err));
        if (done < n_bytes)
            unpack(samples + done * per_byte, chunk, MIN(count, n_bytes - done), bits, levels);
        if (done > MAX_SAMPLES)
            return fail(err, STATUS_FILE, "%s: goes on far beyond its header's %u samples", path,
                        header->n_samples);
    }
    if (done < n_bytes)
        return fail(err, STATUS_FILE, "%s: cut short after %zu of its header's %u samples", path,
                    done * per_byte, header->n_samples);
    if (done > n_bytes + 1)
        log_line(caller, LOG_WARN,
                 "%s: ignoring %zu bytes after its header's %u samples of %u bits", path,
                 done - n_bytes, header->n_samples, bits);
    return STATUS_OK;
}

/* With no `series`, stops after the header. */
static Status read_file(WorkunitHeader *header, Series *series, const char *path,
                        const Caller *caller, Error *err)
{
    TRY(check_name(path, err));
    gzFile file = gzopen(path, "rb");
    if (!file)
        return fail(err, errno == ENOMEM ? STATUS_NO_MEMORY : STATUS_FILE, "%s: cannot open: %s",
                    path, strerror(errno));
    gzbuffer(file, CHUNK_BYTES / 2); /* The most with which zlib fills a chunk directly. */
    WorkunitFile source = {.zlib = file};
    Error of_a_pipe;
    if (!gzdirect(file) && input_file_open(&source.plain, path, &of_a_pipe) == STATUS_OK &&
        !only_looks_gzipped(&source.plain))
        input_file_close(&source.plain);
    Status status = read_header(header, &source, path, err);
    if (status == STATUS_OK && series) {
        float *samples = allocate_large(header->n_samples, sizeof *samples, err);
        status =
            samples ? read_samples(samples, header, &source, path, caller, err) : STATUS_NO_MEMORY;
        if (status == STATUS_OK)
            *series = (Series){samples, header->n_samples, header->sample_time_us * 1e-6};
        else
            free_large(samples);
    }
    input_file_close(&source.plain);
    gzclose(file);
    return status;
}

Status workunit_read_header(WorkunitHeader *header, const char *path, const Caller *caller,
                            Error *err)
{
    return read_file(header, NULL, path, caller, err);
}

Status workunit_read(WorkunitHeader *header, Series *series, const char *path, const Caller *caller,
                     Error *err)
{
    *series = (Series){0};
    return read_file(header, series, path, caller, err);
}

Status workunit_write(const char *path, const WorkunitHeader *header, const int8_t *values,
                      Error *err)
{
    TRY(check_name(path, err));
    TRY(check_header(header, path, err));
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    fwrite(header, 1, sizeof *header, file.stream);
    if (workunit_sample_bits(path) == 8) {
        fwrite(values, 1, header->n_samples, file.stream);
    } else {
        const size_t n_bytes = header->n_samples / 2;
        for (size_t done = 0; done < n_bytes; done += CHUNK_BYTES) {
            uint8_t chunk[CHUNK_BYTES];
            const size_t count = MIN(n_bytes - done, sizeof chunk);
            const int8_t *pairs = values + 2 * done;
            for (size_t i = 0; i < count; i++)
                chunk[i] = (uint8_t)((pairs[2 * i] & 15) << 4 | (pairs[2 * i + 1] & 15));
            fwrite(chunk, 1, count, file.stream);
        }
    }
    return atomic_file_commit(&file, err);
}
