#include "os/text_stream.h"

#include "base/memory.h"

#include <stdlib.h>
#include <windows.h>

/* Windows has no streams in memory. This file stays in the cache, and goes when it is closed. */

static Status lack_file(Error *err)
{
    return fail(err, STATUS_FILE, "cannot write to the folder for temporary files; see TMP");
}

Status text_stream_open(TextStream *output, Error *err)
{
    *output = (TextStream){0};
    char folder[MAX_PATH + 1], path[MAX_PATH];
    if (GetTempPathA(sizeof folder, folder) && GetTempFileNameA(folder, "psr", 0, path))
        output->stream = fopen(path, "w+bTD");
    return output->stream ? STATUS_OK : lack_file(err);
}

static Status read_back(TextStream *output, Error *err)
{
    const int64_t size = ftello(output->stream);
    if (size < 0 || ferror(output->stream) || fseeko(output->stream, 0, SEEK_SET) != 0)
        return lack_file(err);
    output->size = (size_t)size;
    if (!(output->text = allocate(output->size + 1, 1, err)))
        return STATUS_NO_MEMORY;
    return fread(output->text, 1, output->size, output->stream) == output->size ? STATUS_OK
                                                                                : lack_file(err);
}

Status text_stream_close(TextStream *output, Error *err)
{
    const Status status = read_back(output, err);
    fclose(output->stream);
    if (status != STATUS_OK) {
        free(output->text);
        output->text = NULL;
    }
    return status;
}
