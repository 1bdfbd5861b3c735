#ifndef PERIASTRON_CLI_CHECKS_KNOWN_SEARCH_H
#define PERIASTRON_CLI_CHECKS_KNOWN_SEARCH_H

#include "search/search.h"

/* A small search of a made-up binary pulsar, whose rows are known. It needs no file. */

/* rows_digest() of its result, on every machine. If it changes, so have results. */
#define KNOWN_SEARCH_DIGEST 0xA69E2947U

/* From whitening to the rows. */
Status known_search_run(RowList *rows, const EngineOptions *options, const Caller *caller,
                        Error *err);

/* STATUS_WRONG_ANSWER unless the pulsar comes first and the digest is the known one. */
Status known_search_check(const RowList *rows, Error *err);

#endif
