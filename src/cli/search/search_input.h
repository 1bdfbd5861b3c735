#ifndef PERIASTRON_CLI_SEARCH_SEARCH_INPUT_H
#define PERIASTRON_CLI_SEARCH_SEARCH_INPUT_H

#include "cli/search/search_flags.h"
#include "formats/result_file.h"

/* From the files that the flags name to a series that is ready to search. */

typedef struct {
    SearchJob job;
    ZapList own_zaps; /* For a list that depends on the series. */
    Geometry geometry;
    PreparedSeries prepared; /* Only if the host has whitened it ahead. */
    ResultFacts facts;       /* Those of the observation. */
    bool is_workunit;
} SearchInput;

/* The list is empty unless the flags use one. */
Status search_zaps_read(ZapList *zaps, const SearchFlags *flags, Error *err);

/* Both may run on any thread. The input must then stay in place. */
Status search_input_load(SearchInput *input, const char *path, const SearchFlags *flags,
                         const ZapList *zaps, const Caller *caller, Error *err);
Status search_input_prepare(SearchInput *input, const char *path, const Caller *caller, Error *err);

/* Release 1.0 left the Earth's turning, lines and dropouts in a telescope's file. If the checkpoint
 * is of such a search, loads the input again in that way. For an input that is loaded, but not yet
 * prepared. */
Status search_input_fit_checkpoint(SearchInput *input, const char *path, const SearchFlags *flags,
                                   const ZapList *zaps, const Bank *bank, const Caller *caller,
                                   Error *err);

/* After a failure too. */
void search_input_free(SearchInput *input);

#endif
