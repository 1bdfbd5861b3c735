#ifndef PERIASTRON_TESTS_FUZZ_SCRATCH_FILE_H
#define PERIASTRON_TESTS_FUZZ_SCRATCH_FILE_H

#include "base/caller.h"
#include "os/process.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define QUIET_CALLER (&(Caller){.n_threads = 1, .vectors = processor_vectors()})

/* What a parser promises, even of a hostile file. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* Puts the input in a file, which the caller removes. */
static inline const char *scratch_file(const char *extension, const uint8_t *data, size_t size)
{
    static char path[128];
    snprintf(path, sizeof path, "%s/periastron-fuzz-%ld%s", P_tmpdir, process_id(), extension);
    FILE *stream = fopen(path, "wb");
    REQUIRE(stream && fwrite(data, 1, size, stream) == size && fclose(stream) == 0);
    return path;
}

#endif
