#ifndef PERIASTRON_CLI_SEARCH_SEARCH_FLAGS_H
#define PERIASTRON_CLI_SEARCH_SEARCH_FLAGS_H

#include "search/search.h"

#ifndef PERIASTRON_SLIM
#include "dedisperse/series_input.h"
#endif

typedef struct {
    const char *input, *output;
} FilePair;

/* The command line of a search. Its strings are the caller's. */
typedef struct {
    FilePair *pairs; /* Released with free(), whether or not parsing succeeds. */
    size_t n_pairs;
    const char *bank_path;
    const char *zap_path, *checkpoint_path; /* May be NULL. */
    SearchSettings settings;
    bool box_given, padding_given;
    EngineOptions engine;
    double checkpoint_interval_s;
    bool overwrite, debug, help, version;
#ifndef PERIASTRON_SLIM
    SeriesChoice choice;
    bool choice_given;
#endif
} SearchFlags;

/* Stops at --help or --version. */
Status search_flags_parse(SearchFlags *flags, int argc, char **argv, Error *err);

/* Refuses a result or checkpoint that would replace an input, or one another. */
Status search_flags_check_paths(const SearchFlags *flags, Error *err);

void search_flags_print_help(void);

#endif
