#ifndef PERIASTRON_TELESCOPE_DIGEST_H
#define PERIASTRON_TELESCOPE_DIGEST_H

#include "os/input_file.h"

/* A 64-bit checksum, by which a survey knows its inputs again: start from 0. */
uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size);

/* The same for a whole file, put together from whatever stretches were read anyway. */
typedef struct {
    uint64_t value, n_bytes_done;
    uint64_t n_bytes_wanted; /* Nothing from here on counts. */
} FileDigest;

typedef struct {
    uint64_t offset, size, digest;
} DigestedStretch;

/* Any thread may call this. */
DigestedStretch digest_stretch(uint64_t offset, const void *bytes, size_t size);

/* Reads what lies before the stretch, if that is not done, and passes over one that is. */
Status file_digest_add(FileDigest *digest, const InputFile *file, DigestedStretch stretch,
                       Error *err);
Status file_digest_up_to(FileDigest *digest, const InputFile *file, uint64_t end, Error *err);

#endif
