#ifndef PERIASTRON_BASE_CLAIMS_H
#define PERIASTRON_BASE_CLAIMS_H

#include "base/status.h"

/* The files that one run reads and writes. A run claims them all before it writes any. No output
 * can then replace an input or another output, however it is spelt or linked, and no second run on
 * this machine can write the same output meanwhile.
 *
 * A role is a literal such as "the zap list", for messages. A NULL path is no file. A clash within
 * the run is STATUS_BAD_VALUE, and one with another run STATUS_FILE. */

typedef struct {
    struct Claim *items;
    size_t count, capacity;
} ClaimList;

/* Starts zeroed. For one thread at a time. */
typedef struct {
    ClaimList read, written;
    struct ReservedFolder *folders;
    size_t n_folders;
} FileClaims;

/* In any order. An output is reserved against other runs if its folder exists. */
Status claim_input(FileClaims *claims, const char *role, const char *path, Error *err);
Status claim_output(FileClaims *claims, const char *role, const char *path, Error *err);

/* Outputs that come in thousands take two steps, after the inputs are claimed. This one refuses a
 * file that is to be written or removed if it is claimed, and remembers nothing. */
Status claims_spare(const FileClaims *claims, const char *role, const char *path, Error *err);
/* This one reserves them all: the numbers first to last, below 2^40, of those that `pattern`
 * stands for. It is any path in their folder that every such run spells alike. */
Status claims_reserve(FileClaims *claims, const char *pattern, uint64_t first, uint64_t last,
                      Error *err);

void claims_release(FileClaims *claims);

#endif
