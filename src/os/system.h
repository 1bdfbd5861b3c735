#ifndef PERIASTRON_OS_SYSTEM_H
#define PERIASTRON_OS_SYSTEM_H

#include "base/status.h"

#include <stdio.h>

/* What the files in this folder need from the folder of each system. A function that returns bool
 * sets errno when it returns false. */

typedef enum { FILE_PLAIN, FILE_FOLDER, FILE_OTHER } FileKind;

typedef struct {
    FileKind kind; /* Like the numbers, that of a link's target. */
    bool is_link;
    uint64_t size, device, inode;
    uint64_t modified; /* A time, in the system's own unit. */
} FileFacts;

bool system_describe(FileFacts *facts, const char *path);
bool system_make_folder(const char *path);
/* Renames in one step, whether or not `to` exists. */
bool system_replace(const char *from, const char *to);

/* Both are for a flushed stream. The first only hints that the disk may start on it. */
void system_start_sync(FILE *stream);
bool system_sync(FILE *stream);

/* As open() and pread(). */
int system_open_to_read(const char *path);
int64_t system_read_at(int descriptor, void *bytes, size_t n_bytes, uint64_t offset);

/* Whether these would be one file in a folder. */
bool system_same_name(const char *a, const char *b);
/* Whether a file's name matches a shell pattern. */
bool system_name_matches(const char *name, const char *pattern);

#endif
