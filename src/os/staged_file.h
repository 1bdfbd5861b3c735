#ifndef PERIASTRON_OS_STAGED_FILE_H
#define PERIASTRON_OS_STAGED_FILE_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>

/* Like an AtomicFile, it appears under its name whole or not at all; but it is open only during a
 * call, so a program can write more of them at once than it has file handles. */
typedef struct {
    char *path, *temporary_path;
} StagedFile;

/* Makes it, empty. */
Status staged_file_create(StagedFile *file, const char *path, Error *err);

/* With `last`, returns only when the whole file is on disk. */
Status staged_file_append(const StagedFile *file, const void *data, size_t size, bool last,
                          Error *err);

/* Renames it. Releases the file if it succeeds. */
Status staged_file_publish(StagedFile *file, Error *err);

/* Drops what was written. Accepts a zeroed or published file. */
void staged_file_discard(StagedFile *file);

#endif
