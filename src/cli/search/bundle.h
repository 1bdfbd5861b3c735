#ifndef PERIASTRON_CLI_SEARCH_BUNDLE_H
#define PERIASTRON_CLI_SEARCH_BUNDLE_H

#include "base/caller.h"
#include "cli/search/search_flags.h"
#include "formats/result_file.h"

/* Whoever runs the task: a person, or the BOINC client. All callbacks run on the caller's thread,
 * and get `context`. */
typedef struct {
    void *context;
    ResultOrigin origin;
    /* As in SearchHost, but `fraction_done` covers the whole bundle. */
    bool (*keep_going)(void *context, double fraction_done, const ResultFacts *facts,
                       const SearchProgress *progress);
    bool (*checkpoint_due)(void *context);
    void (*checkpoint_done)(void *context);
    /* Called once the result is safe. May be NULL. */
    void (*show_result)(void *context, const char *path, const Result *result);
    /* How much may be logged about the next pair. May be NULL. */
    LogLevel (*log_allowance)(void *context);
} TaskHost;

/* Searches each pair that has no finished result yet, in order, up to the first failure. */
Status bundle_run(const SearchFlags *flags, const TaskHost *host, Error *err);

#endif
