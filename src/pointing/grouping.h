#ifndef PERIASTRON_POINTING_GROUPING_H
#define PERIASTRON_POINTING_GROUPING_H

#include "base/caller.h"
#include "pointing/names.h"
#include "telescope/reader_options.h"

/* Sorts files into beams by their headers. docs/beams.md has the rules. */

typedef struct {
    char name[BEAM_NAME_BYTES];
    const char **paths; /* By time and band, or by DM. */
    size_t n_paths;
    bool needs_beam_number; /* Its files hold another beam too. */
    Observation facts;      /* Of the first file, without channel_mhz. */
    uint64_t n_bytes, n_samples, n_values;
    const char *damage; /* NULL, or why its one file cannot be read. There are no facts then. */
    Status damage_status;
} BeamFiles;

typedef struct {
    BeamFiles *beams; /* By name. */
    size_t count;
    const char **passed_over; /* The files that are no data. */
    size_t n_passed_over;
    struct Header *headers;
    size_t n_headers, headers_capacity;
    const char **paths;
} BeamList;

/* Takes files, and folders with all that is in and below them. What lies in `output`, which may be
 * NULL, and is no data goes unmentioned. To be freed even after a failure. */
Status beam_list_make(BeamList *list, const char *const *paths, size_t n_paths, const char *output,
                      const ReaderOptions *reading, const Caller *caller, Error *err);

void beam_list_free(BeamList *list);

#endif
