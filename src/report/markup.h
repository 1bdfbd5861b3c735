#ifndef PERIASTRON_REPORT_MARKUP_H
#define PERIASTRON_REPORT_MARKUP_H

#include "base/status.h"

#include <stdio.h>

/* Writes UTF-8 text so that it stays text in HTML and XML, also within a quoted attribute. What is
 * no character there becomes U+FFFD. */
void markup_write_text(FILE *stream, const char *text);

typedef struct {
    const uint8_t *pixels; /* Indices into the palette, the top row first. */
    uint32_t width, height;
    const uint8_t *palette; /* Red, green and blue of each colour. */
    uint32_t n_colours;
} Picture;

/* Writes a `data:` address that holds the picture as a PNG. */
Status markup_write_picture(FILE *stream, const Picture *picture, Error *err);

#endif
