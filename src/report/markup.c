#include "report/markup.h"

#include "base/memory.h"

#include <libxml/chvalid.h>
#include <libxml/xmlstring.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

void markup_write_text(FILE *stream, const char *text)
{
    enum { REPLACEMENT = 0xFFFD, LONGEST_SEQUENCE = 4 };
    for (size_t left = strlen(text); left > 0;) {
        int length = (int)MIN(left, LONGEST_SEQUENCE);
        const int code = xmlGetUTF8Char((const unsigned char *)text, &length);
        if (code >= ' ' && code <= '~' && !strchr("&<>\"'", code))
            fputc(code, stream);
        else
            fprintf(stream, "&#%d;", xmlIsCharQ(code) ? code : REPLACEMENT);
        const size_t used = code < 0 ? 1 : (size_t)length;
        text += used;
        left -= used;
    }
}

static void write_base64(FILE *stream, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', stream);
    }
}

static void put_big_endian(uint8_t *at, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> (24 - 8 * i));
}

enum { CHUNK_FRAME_BYTES = 12 };

/* Returns the chunk's end. */
static uint8_t *put_chunk(uint8_t *at, const char type[4], const uint8_t *data, size_t size)
{
    put_big_endian(at, (uint32_t)size);
    memcpy(at + 4, type, 4);
    memcpy(at + 8, data, size);
    put_big_endian(at + 8 + size, (uint32_t)crc32(0, at + 4, (uInt)size + 4));
    return at + size + CHUNK_FRAME_BYTES;
}

Status markup_write_picture(FILE *stream, const Picture *picture, Error *err)
{
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
    uint8_t header[13] = {[8] = 8, [9] = 3}; /* 8 bits a pixel, from a palette. */
    put_big_endian(header, picture->width);
    put_big_endian(header + 4, picture->height);

    /* Each row starts with a zero: no filter. */
    const size_t row_size = picture->width + 1, rows_size = row_size * picture->height;
    uLongf packed_size = compressBound(rows_size);
    const size_t png_room = sizeof signature + sizeof header + 3 * picture->n_colours +
                            packed_size + 4 * (size_t)CHUNK_FRAME_BYTES;
    uint8_t *rows = allocate(rows_size + packed_size + png_room, 1, err);
    if (!rows)
        return STATUS_NO_MEMORY;
    uint8_t *packed = rows + rows_size, *png = packed + packed_size;
    for (size_t row = 0; row < picture->height; row++)
        memcpy(rows + row * row_size + 1, picture->pixels + row * picture->width, picture->width);
    if (compress(packed, &packed_size, rows, rows_size) != Z_OK) {
        free(rows);
        return fail(err, STATUS_NO_MEMORY, "out of memory while packing a picture");
    }
    memcpy(png, signature, sizeof signature);
    uint8_t *end = put_chunk(png + sizeof signature, "IHDR", header, sizeof header);
    end = put_chunk(end, "PLTE", picture->palette, 3 * picture->n_colours);
    end = put_chunk(end, "IDAT", packed, packed_size);
    end = put_chunk(end, "IEND", packed, 0);
    fputs("data:image/png;base64,", stream);
    write_base64(stream, png, (size_t)(end - png));
    free(rows);
    return STATUS_OK;
}
