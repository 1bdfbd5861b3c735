#ifndef PERIASTRON_OS_FILE_H
#define PERIASTRON_OS_FILE_H

#include "base/status.h"
#include "os/thread.h"

#include <stdio.h>

typedef struct {
    uint8_t *data; /* Followed by a NUL that `size` leaves out. Released with free(). */
    size_t size;
} Bytes;

bool file_exists(const char *path);

/* The size of a plain file. Anything else, such as a folder, is STATUS_FILE. */
Status file_size(uint64_t *size, const char *path, Error *err);

/* A number that changes when the file is written to, as a rule; 0 if it is not there. */
uint64_t file_version(const char *path);

/* Reads a whole file or pipe. One longer than max_bytes is STATUS_FILE. */
Status file_read_all(Bytes *bytes, const char *path, size_t max_bytes, Error *err);

/* A file that is not there counts as removed. */
Status file_remove(const char *path, Error *err);

/* In one step, within one file system, whether or not `to` exists. */
Status file_move(const char *from, const char *to, Error *err);

/* The first bytes of a file, which is made or lengthened with zeros, as memory. It lasts as long as
 * the process, and what is stored there outlives a kill. NULL on failure. */
void *file_map(const char *path, size_t size);

/* Makes a folder and any missing parents. */
Status folder_create(const char *path, Error *err);

/* Added to a file's name while it is being written. */
#define PARTIAL_EXTENSION ".partial"

/* A file that appears under its name whole or not at all. Write to `stream`; errors there are
 * caught by the commit. Until the first append, the commit or the discard, which the same thread
 * must make, that thread writes numbers with decimal points. */
typedef struct {
    FILE *stream;
    char *path, *temporary_path;
    PlainLocale locale;
    /* Set for a file that can be made again if it is found damaged. The commit then does not wait
     * for the disk, so a power cut, but no kill, may leave it short. */
    bool is_expendable;
} AtomicFile;

Status atomic_file_open(AtomicFile *file, const char *path, Error *err);
/* Flushes to disk and renames. Releases the file, whether or not it succeeds. */
Status atomic_file_commit(AtomicFile *file, Error *err);
/* Commits if `status` is STATUS_OK, and otherwise discards the file and returns `status`. */
Status atomic_file_finish(AtomicFile *file, Status status, Error *err);
/* In place of `stream`. Leaves the file closed, so that a program can write more files at once than
 * it has handles. The call before the commit must be `last`, and puts the whole file on disk. */
Status atomic_file_append(AtomicFile *file, const void *data, size_t size, bool last, Error *err);
/* Drops what was written. Accepts a zeroed or committed file. */
void atomic_file_discard(AtomicFile *file);

/* Fails as writing would, and leaves nothing. So that long work is not done to no purpose. */
Status file_check_writable(const char *path, Error *err);

Status file_write_atomically(const char *path, const void *data, size_t size, Error *err);

#endif
