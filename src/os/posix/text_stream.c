#include "os/text_stream.h"

#include <stdlib.h>

static Status lack_memory(Error *err)
{
    return fail(err, STATUS_NO_MEMORY, "out of memory while writing a text");
}

Status text_stream_open(TextStream *output, Error *err)
{
    *output = (TextStream){0};
    output->stream = open_memstream(&output->text, &output->size);
    return output->stream ? STATUS_OK : lack_memory(err);
}

Status text_stream_close(TextStream *output, Error *err)
{
    const bool is_whole = !ferror(output->stream);
    if (fclose(output->stream) == 0 && is_whole && output->text)
        return STATUS_OK;
    free(output->text);
    output->text = NULL;
    return lack_memory(err);
}
