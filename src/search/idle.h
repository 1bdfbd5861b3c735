#ifndef PERIASTRON_SEARCH_IDLE_H
#define PERIASTRON_SEARCH_IDLE_H

#include "search/search.h"

/* Warns, with the cause, if the job's settings rule out any candidate whatever its samples are.
 * `name` tells the user which job it is. */
void search_warn_if_idle(const SearchJob *job, const Geometry *geometry, const char *name,
                         const Caller *caller);

#endif
