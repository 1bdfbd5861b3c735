#ifndef PERIASTRON_POINTING_HEADERS_H
#define PERIASTRON_POINTING_HEADERS_H

#include "os/path.h"
#include "pointing/grouping.h"

/* One file, or one of the two beams in it. */
typedef struct Header {
    char *path;
    FileIdentity identity; /* Of the samples. */
    bool is_data, holds_two_beams;
    char *damage;
    Status damage_status;
    Observation facts;
    uint64_t n_bytes;
    double low_mhz, high_mhz; /* The band's edges. */
    size_t group;
} Header;

/* Fills the list's headers, with each file once however often it was named. */
Status headers_read(BeamList *list, const char *const *paths, size_t n_paths, const char *output,
                    const ReaderOptions *reading, const Caller *caller, Error *err);

#endif
