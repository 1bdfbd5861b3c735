#include "telescope/sigproc/header.h"

#include "base/memory.h"
#include "telescope/samples.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Room for a table of MAX_CHANNELS frequencies, at 20 bytes each. */
enum { MAX_HEADER_BYTES = 2 << 20, MAX_KEYWORD_BYTES = 80, MAX_TEXT_BYTES = 4096 };
enum { USUAL_HEADER_BYTES = 16 << 10 };
static const char END[] = "HEADER_END";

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
    KEPT(npuls, INT_VALUE),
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

/* The length of the text that lies `ahead` of the cursor, or SIZE_MAX if there is none. */
static size_t text_length_at(const Cursor *cursor, size_t ahead, size_t max_bytes)
{
    const size_t start = cursor->position + ahead + 4;
    if (start > cursor->size)
        return SIZE_MAX;
    const uint8_t *text = cursor->bytes + start;
    const size_t length = (size_t)bytes_to_unsigned(text - 4, 4, cursor->big_endian);
    return length <= MIN(max_bytes, cursor->size - start) ? length : SIZE_MAX;
}

static bool keyword_lies_at(const Cursor *cursor, size_t ahead)
{
    const size_t length = text_length_at(cursor, ahead, MAX_KEYWORD_BYTES);
    if (length == SIZE_MAX || length == 0)
        return false;
    const uint8_t *name = cursor->bytes + cursor->position + ahead + 4;
    for (size_t i = 0; i < length; i++)
        if (name[i] < ' ' || name[i] > '~')
            return false;
    return isalpha(name[0]) || name[0] == '_';
}

/* Writers disagree on some sizes. The right one leads to the next keyword. */
static size_t size_of_number(const Cursor *cursor, ValueKind kind)
{
    const size_t sizes[] = {kind == REAL_VALUE ? 8 : kind == INT_VALUE ? 4 : 1, 4, 8};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (keyword_lies_at(cursor, sizes[i]))
            return sizes[i];
    return sizes[0];
}

static bool is_marker_next(const Cursor *cursor)
{
    static const char *const markers[] = {END, "FREQUENCY_START", "FREQUENCY_END"};
    const size_t length = text_length_at(cursor, 0, MAX_KEYWORD_BYTES);
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (length == strlen(markers[i]) &&
            memcmp(cursor->bytes + cursor->position + 4, markers[i], length) == 0)
            return true;
    return false;
}

/* Nothing states the size of an unknown keyword's value, so it reaches to the next keyword. A text
 * looks like a keyword itself, but has one right after it. */
static Status pass_over(SigprocHeader *header, Cursor *cursor, const char *name, Error *err)
{
    const size_t length = text_length_at(cursor, 0, MAX_TEXT_BYTES);
    const bool is_text = length != SIZE_MAX && !is_marker_next(cursor) &&
                         !memchr(cursor->bytes + cursor->position + 4, '\0', length / 2) &&
                         keyword_lies_at(cursor, 4 + length);
    size_t size = is_text && !keyword_lies_at(cursor, 4) ? 4 + length : 0;
    while (size <= MAX_TEXT_BYTES + 4 && !keyword_lies_at(cursor, size))
        size++;
    if (!keyword_lies_at(cursor, size))
        return fail(err, STATUS_FILE,
                    "%s: the header is cut or damaged: no keyword follows the unknown keyword '%s' "
                    "at byte %zu",
                    cursor->input->path, name, cursor->position);
    cursor->position += size;
    char *list = header->unknown_keywords;
    const size_t used = strlen(list);
    snprintf(list + used, sizeof header->unknown_keywords - used, "%s%s", used ? ", " : "", name);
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
    const size_t size = size_of_number(cursor, keyword->kind);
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
        char name[OBSERVATION_TEXT_SIZE];
        TRY(take_text(name, cursor, MAX_KEYWORD_BYTES, err));
        if (strcmp(name, END) == 0)
            return STATUS_OK;
        size_t k = 0;
        while (k < COUNT_OF(keywords) && strcmp(keywords[k].name, name) != 0)
            k++;
        TRY(k < COUNT_OF(keywords) ? take_value(header, cursor, &keywords[k], err)
                                   : pass_over(header, cursor, name, err));
        if (header->npuls != 0)
            return fail(err, STATUS_FILE, "%s: holds folded profiles, which cannot be searched",
                        path);
    }
}

static bool holds_end(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i + strlen(END) <= size; i++)
        if (memcmp(bytes + i, END, strlen(END)) == 0)
            return true;
    return false;
}

Status sigproc_header_read(SigprocHeader *header, const InputFile *input, Error *err)
{
    *header = (SigprocHeader){.nifs = 1, .telescope_id = -1};
    Cursor cursor = {.input = input, .size = (size_t)MIN(input->size, MAX_HEADER_BYTES)};
    cursor.bytes = allocate(cursor.size, 1, err);
    if (!cursor.bytes)
        return STATUS_NO_MEMORY;
    const size_t n_usual = MIN(cursor.size, USUAL_HEADER_BYTES);
    Status status = input_file_read(input, 0, cursor.bytes, n_usual, err);
    if (status == STATUS_OK && !holds_end(cursor.bytes, n_usual))
        status = input_file_read(input, 0, cursor.bytes, cursor.size, err);
    if (status == STATUS_OK) {
        header->big_endian = cursor.big_endian = cursor.bytes[0] == 0;
        status = parse(header, &cursor, err);
    }
    header->n_bytes = cursor.position;
    free(cursor.bytes);
    return status;
}
