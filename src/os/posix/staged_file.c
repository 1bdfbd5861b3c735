#include "os/staged_file.h"

#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Status write_failure(const StagedFile *file, Error *err)
{
    return fail(err, STATUS_FILE, "%s: cannot write: %s", file->path, strerror(errno));
}

Status staged_file_create(StagedFile *file, const char *path, Error *err)
{
    *file = (StagedFile){0};
    AtomicFile opened;
    TRY(atomic_file_open(&opened, path, err));
    fclose(opened.stream);
    *file = (StagedFile){opened.path, opened.temporary_path};
    return STATUS_OK;
}

static bool write_all(int handle, const char *data, size_t size)
{
    while (size > 0) {
        const ssize_t n_written = write(handle, data, size);
        if (n_written < 0 && errno != EINTR)
            return false;
        data += MAX(n_written, 0);
        size -= (size_t)MAX(n_written, 0);
    }
    return true;
}

Status staged_file_append(const StagedFile *file, const void *data, size_t size, bool last,
                          Error *err)
{
    const int handle = open(file->temporary_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (handle < 0)
        return write_failure(file, err);
    Status status = STATUS_OK;
    if (!write_all(handle, data, size) || (last && fsync(handle) != 0))
        status = write_failure(file, err);
#ifdef SYNC_FILE_RANGE_WRITE
    /* Only a hint: the disk then works alongside the program, and not all at the end. */
    (void)sync_file_range(handle, 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
    if (close(handle) != 0 && status == STATUS_OK)
        status = write_failure(file, err);
    return status;
}

static void release(StagedFile *file)
{
    free(file->path);
    free(file->temporary_path);
    *file = (StagedFile){0};
}

Status staged_file_publish(StagedFile *file, Error *err)
{
    if (rename(file->temporary_path, file->path) != 0)
        return write_failure(file, err);
    release(file);
    return STATUS_OK;
}

void staged_file_discard(StagedFile *file)
{
    if (file->temporary_path)
        unlink(file->temporary_path);
    release(file);
}
