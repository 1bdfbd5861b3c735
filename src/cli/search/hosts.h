#ifndef PERIASTRON_CLI_SEARCH_HOSTS_H
#define PERIASTRON_CLI_SEARCH_HOSTS_H

#include "cli/search/bundle.h"

/* The two ways to run a search. Each completes the flags, runs the bundle unless `parsed` is a
 * failure that err describes, and ends the process. */
_Noreturn void run_by_hand(SearchFlags *flags, ResultOrigin origin, Status parsed, Error *err);
_Noreturn void run_under_boinc(SearchFlags *flags, ResultOrigin origin, Status parsed, Error *err);

/* Of BOINC's libraries; NULL in a build without them. */
extern const char *const boinc_version;

#endif
