#ifndef PERIASTRON_OS_INPUT_FILE_H
#define PERIASTRON_OS_INPUT_FILE_H

#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

/* A plain file that any number of threads may read at once, each at its own place. */
typedef struct {
    char *path; /* NULL unless the file is open. */
    uint64_t size;
    int descriptor;
    const char *memory; /* In place of that, or NULL. */
} InputFile;

Status input_file_open(InputFile *file, const char *path, Error *err);

/* For bytes in memory, which must outlive the file. */
Status input_file_lend(InputFile *file, const char *name, const void *memory, size_t size,
                       Error *err);

/* Reads exactly n_bytes; a file that ends sooner is STATUS_FILE. */
Status input_file_read(const InputFile *file, uint64_t offset, void *bytes, size_t n_bytes,
                       Error *err);

/* Accepts a zeroed or closed file. */
void input_file_close(InputFile *file);

#endif
