#include "os/file.h"

#include "base/memory.h"
#include "os/path.h"
#include "os/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Status system_failure(Error *err, const char *path, const char *action)
{
    const int cause = errno;
    return fail(err, cause == ENOMEM ? STATUS_NO_MEMORY : STATUS_FILE, "%s: cannot %s: %s", path,
                action, strerror(cause));
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

Status file_size(uint64_t *size, const char *path, Error *err)
{
    FileFacts facts;
    if (!system_describe(&facts, path))
        return system_failure(err, path, "open");
    if (facts.kind != FILE_PLAIN)
        return fail(err, STATUS_FILE, "%s: not a plain file", path);
    *size = facts.size;
    return STATUS_OK;
}

static Status read_stream(Bytes *bytes, FILE *stream, const char *path, size_t max_bytes,
                          Error *err)
{
    enum { STEP_BYTES = 1 << 16 };
    size_t capacity = 0;
    do {
        uint8_t *grown = grow_array(bytes->data, &capacity, bytes->size + STEP_BYTES + 1, 1, err);
        if (!grown)
            return STATUS_NO_MEMORY;
        bytes->data = grown;
        bytes->size += fread(grown + bytes->size, 1, STEP_BYTES, stream);
        if (ferror(stream))
            return system_failure(err, path, "read");
        if (bytes->size > max_bytes)
            return fail(err, STATUS_FILE, "%s: longer than the limit of %zu bytes", path,
                        max_bytes);
    } while (!feof(stream));
    bytes->data[bytes->size] = 0;
    return STATUS_OK;
}

Status file_read_all(Bytes *bytes, const char *path, size_t max_bytes, Error *err)
{
    *bytes = (Bytes){0};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return system_failure(err, path, "open");
    const Status status = read_stream(bytes, stream, path, max_bytes, err);
    fclose(stream);
    if (status != STATUS_OK) {
        free(bytes->data);
        *bytes = (Bytes){0};
    }
    return status;
}

uint64_t file_version(const char *path)
{
    FileFacts facts;
    return system_describe(&facts, path) ? facts.modified * 31 + facts.size : 0;
}

Status file_remove(const char *path, Error *err)
{
    if (unlink(path) != 0 && errno != ENOENT)
        return system_failure(err, path, "remove");
    return STATUS_OK;
}

Status file_move(const char *from, const char *to, Error *err)
{
    return system_replace(from, to) ? STATUS_OK : system_failure(err, from, "move");
}

/* Succeeds too if another process has just made it. */
static bool make_folder(const char *path)
{
    if (system_make_folder(path))
        return true;
    const int cause = errno == EEXIST ? ENOTDIR : errno;
    FileFacts facts;
    const bool is_there = system_describe(&facts, path) && facts.kind == FILE_FOLDER;
    errno = cause;
    return is_there;
}

Status folder_create(const char *path, Error *err)
{
    if (make_folder(path))
        return STATUS_OK;
    const int parent_length = (int)(path_base_name(path) - path) - 1;
    if (errno == ENOENT && parent_length > 0) {
        char *parent = format_text(err, "%.*s", parent_length, path);
        const Status status = parent ? folder_create(parent, err) : STATUS_NO_MEMORY;
        free(parent);
        if (status != STATUS_OK || make_folder(path))
            return status;
    }
    return system_failure(err, path, "create the folder");
}

static void release(AtomicFile *file)
{
    plain_locale_end(&file->locale);
    free(file->path);
    free(file->temporary_path);
    *file = (AtomicFile){0};
}

Status atomic_file_open(AtomicFile *file, const char *path, Error *err)
{
    *file = (AtomicFile){0};
    /* A rename would put a plain file in place of a device such as /dev/null. */
    FileFacts facts;
    if (system_describe(&facts, path) && facts.kind != FILE_PLAIN)
        return fail(err, STATUS_FILE, "%s: cannot write: not a plain file", path);
    /* A fixed name, so that what a killed run left is taken over by the next. */
    file->path = format_text(err, "%s", path);
    file->temporary_path = file->path ? format_text(err, "%s" PARTIAL_EXTENSION, path) : NULL;
    Status status = STATUS_NO_MEMORY;
    if (file->temporary_path) {
        /* What is there may be a link to a file of the user's. */
        unlink(file->temporary_path);
        file->stream = fopen(file->temporary_path, "wb");
        status = file->stream ? STATUS_OK : system_failure(err, path, "write");
    }
    if (status == STATUS_OK)
        file->locale = plain_locale_begin();
    else
        release(file);
    return status;
}

static Status close_stream(AtomicFile *file, bool to_disk, Error *err)
{
    FILE *stream = file->stream;
    Status status = STATUS_OK;
    if (fflush(stream) != 0 || ferror(stream) || (to_disk && !system_sync(stream)))
        status = system_failure(err, file->path, "write");
    /* The disk then works alongside the program, and not all at the end. */
    if (!file->is_expendable)
        system_start_sync(stream);
    file->stream = NULL;
    if (fclose(stream) != 0 && status == STATUS_OK)
        status = system_failure(err, file->path, "write");
    return status;
}

Status atomic_file_append(AtomicFile *file, const void *data, size_t size, bool last, Error *err)
{
    plain_locale_end(&file->locale);
    /* Not "a", which would start again a file that has been removed. */
    if (!file->stream && !(file->stream = fopen(file->temporary_path, "r+b")))
        return system_failure(err, file->path, "write");
    setbuf(file->stream, NULL);
    if (fseeko(file->stream, 0, SEEK_END) != 0 || fwrite(data, 1, size, file->stream) != size)
        return system_failure(err, file->path, "write");
    return close_stream(file, last, err);
}

Status atomic_file_finish(AtomicFile *file, Status status, Error *err)
{
    if (status == STATUS_OK && file->stream)
        status = close_stream(file, !file->is_expendable, err);
    if (status == STATUS_OK && !system_replace(file->temporary_path, file->path))
        status = system_failure(err, file->path, "write");
    if (status == STATUS_OK)
        release(file);
    else
        atomic_file_discard(file);
    return status;
}

Status atomic_file_commit(AtomicFile *file, Error *err)
{
    return atomic_file_finish(file, STATUS_OK, err);
}

void atomic_file_discard(AtomicFile *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary_path)
        unlink(file->temporary_path);
    release(file);
}

Status file_check_writable(const char *path, Error *err)
{
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    atomic_file_discard(&file);
    return STATUS_OK;
}

Status file_write_atomically(const char *path, const void *data, size_t size, Error *err)
{
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    return atomic_file_finish(&file, atomic_file_append(&file, data, size, true, err), err);
}
