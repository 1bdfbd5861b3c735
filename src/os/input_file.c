#include "os/input_file.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Status input_file_open(InputFile *file, const char *path, Error *err)
{
    *file = (InputFile){0};
    TRY(file_size(&file->size, path, err));
    file->descriptor = system_open_to_read(path);
    if (file->descriptor < 0)
        return fail(err, STATUS_FILE, "%s: cannot open: %s", path, strerror(errno));
    file->path = format_text(err, "%s", path);
    if (!file->path) {
        close(file->descriptor);
        return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

Status input_file_lend(InputFile *file, const char *name, const void *memory, size_t size,
                       Error *err)
{
    *file = (InputFile){format_text(err, "%s", name), size, .memory = memory};
    return file->path ? STATUS_OK : STATUS_NO_MEMORY;
}

static int64_t read_some(const InputFile *file, uint64_t offset, void *bytes, size_t n_bytes)
{
    if (!file->memory)
        return system_read_at(file->descriptor, bytes, n_bytes, offset);
    if (offset >= file->size)
        return 0;
    const size_t count = (size_t)MIN(n_bytes, file->size - offset);
    memcpy(bytes, file->memory + offset, count);
    return (int64_t)count;
}

Status input_file_read(const InputFile *file, uint64_t offset, void *bytes, size_t n_bytes,
                       Error *err)
{
    for (size_t done = 0; done < n_bytes;) {
        const int64_t got = read_some(file, offset + done, (char *)bytes + done, n_bytes - done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return fail(err, STATUS_FILE, "%s: ends early, at byte %" PRIu64, file->path,
                        offset + done);
        else if (errno != EINTR)
            return fail(err, STATUS_FILE, "%s: cannot read: %s", file->path, strerror(errno));
    }
    return STATUS_OK;
}

void input_file_close(InputFile *file)
{
    if (file->path && !file->memory)
        close(file->descriptor);
    free(file->path);
    *file = (InputFile){0};
}
