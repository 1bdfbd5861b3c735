#include "telescope/sigproc/header.h"

#include "base/memory.h"
#include "telescope/samples.h"

#include <stdlib.h>
#include <string.h>

/* Room for a table of MAX_CHANNELS frequencies, at 20 bytes each. */
enum { MAX_HEADER_BYTES = 2 << 20, MAX_KEYWORD_BYTES = 80, MAX_TEXT_BYTES = 4096 };

const char *const sigproc_telescopes[N_TELESCOPE_IDS] = {
    [0] = "Fake", [1] = "Arecibo", [4] = "Parkes",     [5] = "Jodrell",
    [6] = "GBT",  [7] = "GMRT",    [8] = "Effelsberg", [64] = "MeerKAT",
};

typedef enum { NO_VALUE, BYTE_VALUE, INT_VALUE, REAL_VALUE, TEXT_VALUE } ValueKind;

typedef struct {
    const char *name;
    ValueKind kind;
    size_t offset; /* In SigprocHeader, or 0 for a value that is not kept. */
} Keyword;

// clang-format off
#define KEPT(name, kind) {#name, kind, offsetof(SigprocHeader, name)}
// clang-format on
static const Keyword keywords[] = {
    KEPT(source_name, TEXT_VALUE),
    KEPT(rawdatafile, TEXT_VALUE),
    KEPT(telescope_id, INT_VALUE),
    KEPT(machine_id, INT_VALUE),
    KEPT(data_type, INT_VALUE),
    KEPT(barycentric, INT_VALUE),
    KEPT(nbits, INT_VALUE),
    KEPT(nchans, INT_VALUE),
    KEPT(nifs, INT_VALUE),
    KEPT(nbeams, INT_VALUE),
    KEPT(ibeam, INT_VALUE),
    KEPT(tstart, REAL_VALUE),
    KEPT(tsamp, REAL_VALUE),
    KEPT(fch1, REAL_VALUE),
    KEPT(foff, REAL_VALUE),
    KEPT(refdm, REAL_VALUE),
    KEPT(src_raj, REAL_VALUE),
    KEPT(src_dej, REAL_VALUE),
    {"signed", BYTE_VALUE, offsetof(SigprocHeader, sign)},
    {"pulsarcentric", INT_VALUE, 0},
    {"nbins", INT_VALUE, 0},
    {"nsamples", INT_VALUE, 0},
    {"period", REAL_VALUE, 0},
    {"az_start", REAL_VALUE, 0},
    {"za_start", REAL_VALUE, 0},
    {"fchannel", REAL_VALUE, 0},
    {"HEADER_START", NO_VALUE, 0},
    {"FREQUENCY_START", NO_VALUE, 0},
    {"FREQUENCY_END", NO_VALUE, 0},
};

typedef struct {
    const InputFile *input;
    uint8_t *bytes;
    size_t size, position;
    bool big_endian;
} Cursor;

bool sigproc_recognise(const char *head, const char *path)
{
    (void)path;
    return memcmp(head, "\x0c\0\0\0HEADER_START", 16) == 0 ||
           memcmp(head, "\0\0\0\x0cHEADER_START", 16) == 0;
}

static Status take(const uint8_t **bytes, Cursor *cursor, size_t size, Error *err)
{
    if (size > cursor->size - cursor->position)
        return fail(err, STATUS_FILE, "%s: the header is cut: no HEADER_END in the first %zu bytes",
                    cursor->input->path, cursor->size);
    *bytes = cursor->bytes + cursor->position;
    cursor->position += size;
    return STATUS_OK;
}

static Status take_text(char text[OBSERVATION_TEXT_SIZE], Cursor *cursor, size_t max_bytes,
                        Error *err)
{
    const uint8_t *bytes;
    TRY(take(&bytes, cursor, 4, err));
    const size_t length = (size_t)bytes_to_unsigned(bytes, 4, cursor->big_endian);
    if (length > max_bytes)
        return fail(err, STATUS_FILE, "%s: the header is damaged at byte %zu: a text of %zu bytes",
                    cursor->input->path, cursor->position - 4, length);
    TRY(take(&bytes, cursor, length, err));
    observation_text_set(text, (const char *)bytes, length);
    return STATUS_OK;
}

static Status add_channel(SigprocHeader *header, double mhz, Error *err)
{
    double *grown = grow_array(header->fchannel, &header->fchannel_capacity,
                               header->n_fchannels + 1, sizeof *grown, err);
    if (!grown)
        return STATUS_NO_MEMORY;
    header->fchannel = grown;
    grown[header->n_fchannels++] = mhz;
    return STATUS_OK;
}

static Status take_value(SigprocHeader *header, Cursor *cursor, const Keyword *keyword, Error *err)
{
    char *field = (char *)header + keyword->offset;
    if (keyword->kind == NO_VALUE)
        return STATUS_OK;
    if (keyword->kind == TEXT_VALUE)
        return take_text(field, cursor, MAX_TEXT_BYTES, err);
    const size_t size = keyword->kind == REAL_VALUE ? 8 : keyword->kind == INT_VALUE ? 4 : 1;
    const uint8_t *bytes;
    TRY(take(&bytes, cursor, size, err));
    const double value = keyword->kind == REAL_VALUE
                             ? bytes_to_real(bytes, size, cursor->big_endian)
                             : (double)bytes_to_signed(bytes, size, cursor->big_endian);
    if (strcmp(keyword->name, "fchannel") == 0)
        return add_channel(header, value, err);
    if (keyword->offset != 0)
        memcpy(field, &value, sizeof value);
    return STATUS_OK;
}

static Status parse(SigprocHeader *header, Cursor *cursor, Error *err)
{
    const char *path = cursor->input->path;
    for (;;) {
        const size_t start = cursor->position;
        char name[OBSERVATION_TEXT_SIZE];
        TRY(take_text(name, cursor, MAX_KEYWORD_BYTES, err));
        if (strcmp(name, "HEADER_END") == 0)
            return STATUS_OK;
        if (strcmp(name, "npuls") == 0)
            return fail(err, STATUS_FILE, "%s: holds folded profiles, which cannot be searched",
                        path);
        size_t k = 0;
        while (k < COUNT_OF(keywords) && strcmp(keywords[k].name, name) != 0)
            k++;
        if (k == COUNT_OF(keywords))
            return fail(err, STATUS_FILE,
                        "%s: unknown keyword '%s' at byte %zu; its value has no stated size, so "
                        "the header cannot be read on",
                        path, name, start);
        TRY(take_value(header, cursor, &keywords[k], err));
    }
}

Status sigproc_header_read(SigprocHeader *header, const InputFile *input, Error *err)
{
    *header = (SigprocHeader){.nifs = 1, .telescope_id = -1};
    Cursor cursor = {.input = input, .size = (size_t)MIN(input->size, MAX_HEADER_BYTES)};
    cursor.bytes = allocate(cursor.size, 1, err);
    if (!cursor.bytes)
        return STATUS_NO_MEMORY;
    Status status = input_file_read(input, 0, cursor.bytes, cursor.size, err);
    if (status == STATUS_OK) {
        header->big_endian = cursor.big_endian = cursor.bytes[0] == 0;
        status = parse(header, &cursor, err);
    }
    header->n_bytes = cursor.position;
    free(cursor.bytes);
    return status;
}
