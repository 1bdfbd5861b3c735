#ifndef PERIASTRON_CLI_SEARCH_SEARCH_FLAGS_H
#define PERIASTRON_CLI_SEARCH_SEARCH_FLAGS_H

#include "base/claims.h"
#include "cli/flags.h"
#include "search/search.h"

#ifndef PERIASTRON_SLIM
#include "dedisperse/series_input.h"
#endif

typedef struct {
    const char *input, *output;
} FilePair;

/* The command line of a search. Its strings are the caller's. */
typedef struct {
    FilePair *pairs;           /* Released with free(), whether or not parsing succeeds. */
    size_t n_pairs, n_outputs; /* Equal once parsing has succeeded. */
    const char *bank_path;     /* NULL for a search in stages. */
    bool in_stages;
    StagedRequest stages;
    const char *orbit_flag, *depth_flag;    /* NULL unless one is given. */
    const char *zap_path, *checkpoint_path; /* May be NULL. */
    SearchSettings settings; /* But for their noise estimate, which depends on the input too. */
    bool whiten;
    bool box_given, padding_given;
    EngineOptions engine;
    const char *thread_flag; /* NULL unless a flag has set the console's threads. */
    double checkpoint_interval_s;
    bool overwrite, debug, help, version;
#ifndef PERIASTRON_SLIM
    SeriesChoice choice;
    const char *choice_flag; /* NULL unless a flag has changed which series is taken. */
#endif
} SearchFlags;

extern const Syntax search_syntax;

/* Stops at --help or --version. */
Status search_flags_parse(SearchFlags *flags, int argc, char **argv, Error *err);

Status search_flags_claim_files(const SearchFlags *flags, FileClaims *claims, Error *err);

#endif
