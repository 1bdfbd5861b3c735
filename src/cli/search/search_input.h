#ifndef PERIASTRON_CLI_SEARCH_SEARCH_INPUT_H
#define PERIASTRON_CLI_SEARCH_SEARCH_INPUT_H

#include "cli/search/search_flags.h"
#include "formats/result_file.h"

/* From the files that the flags name to a series that is ready to search. */

typedef struct {
    PreparedSeries series;
    ResultFacts facts; /* Those of the observation. */
} SearchInput;

/* The list is empty unless the flags use one. */
Status search_zaps_read(ZapList *zaps, const SearchFlags *flags, Error *err);

/* May run on any thread. The caller releases input->series, success or not. */
Status search_input_load(SearchInput *input, const char *path, const SearchFlags *flags,
                         const ZapList *zaps, const Caller *caller, Error *err);

#endif
