#ifndef PERIASTRON_OS_TEXT_STREAM_H
#define PERIASTRON_OS_TEXT_STREAM_H

#include "base/status.h"

#include <stdio.h>

/* A stream whose output becomes a text. It must stay in place until it is closed. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
} TextStream;

Status text_stream_open(TextStream *output, Error *err);

/* Catches errors in writing. Leaves `text`, to be released with free(), or NULL after a failure. */
Status text_stream_close(TextStream *output, Error *err);

#endif
