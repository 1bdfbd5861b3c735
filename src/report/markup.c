#include "report/markup.h"

#include "base/memory.h"
#include "base/text.h"

#include <libxml/chvalid.h>
#include <libxml/parser.h>
#include <libxml/xmlwriter.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

void markup_write_text(FILE *stream, const char *text)
{
    while (*text) {
        const int code = (int)text_take_character(&text);
        if (code >= ' ' && code <= '~' && !strchr("&<>\"'", code))
            fputc(code, stream);
        else
            fprintf(stream, "&#%d;", xmlIsCharQ(code) ? code : REPLACEMENT_CHARACTER);
    }
}

static bool write_data_address(FILE *stream, const char *png, size_t n_bytes)
{
    xmlInitParser();
    xmlBuffer *base64 = xmlBufferCreate();
    xmlTextWriter *writer = base64 ? xmlNewTextWriterMemory(base64, 0) : NULL;
    const bool is_whole = writer && xmlTextWriterWriteBase64(writer, png, 0, (int)n_bytes) >= 0 &&
                          xmlTextWriterFlush(writer) >= 0;
    fputs("data:image/png;base64,", stream);
    for (const xmlChar *c = xmlBufferContent(base64); is_whole && *c; c++)
        if (!xmlIsBlank_ch(*c)) /* libxml2 breaks lines, and an address has one. */
            fputc(*c, stream);
    xmlFreeTextWriter(writer);
    xmlBufferFree(base64);
    return is_whole;
}

Status markup_write_picture(FILE *stream, const Picture *picture, Error *err)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = picture->width,
                       .height = picture->height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = picture->n_colours};
    png_alloc_size_t n_bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    char *png = allocate(n_bytes, 1, err);
    const bool is_written =
        png &&
        png_image_write_to_memory(&image, png, &n_bytes, 0, picture->pixels, 0, picture->palette) &&
        write_data_address(stream, png, n_bytes);
    free(png);
    return is_written ? STATUS_OK
                      : fail(err, STATUS_NO_MEMORY, "out of memory while packing a picture");
}
