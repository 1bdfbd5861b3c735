#ifndef PERIASTRON_SEARCH_JOURNAL_H
#define PERIASTRON_SEARCH_JOURNAL_H

#include "base/caller.h"
#include "search/search.h"

/* What one start of a task tells the next about its device. A start is counted before the driver
 * is touched, so one that hangs or dies is still on record. */
typedef struct {
    unsigned n_fruitless_starts; /* In a row, with no checkpoint from the device. */
    unsigned n_shortages;
    unsigned n_wrong_answers; /* That made the search leave the device. */
} Journal;

/* Empty if there is no file, or if it is damaged or about another device. */
Journal journal_load(const EngineOptions *options);

/* An empty journal removes the file. A failure is only logged: the task matters more. */
void journal_save(const EngineOptions *options, const Caller *caller, Journal journal);

#endif
