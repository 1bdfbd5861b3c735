#ifndef PERIASTRON_REPORT_FOLD_FACTS_H
#define PERIASTRON_REPORT_FOLD_FACTS_H

#include "fold/fold.h"

/* What a fold found, in words, for its figure and for the terminal. */

enum { MAX_FOLD_FACTS = 16 };

typedef struct {
    const char *name;
    char value[96];
} Fact;

/* Returns how many there are. */
size_t fold_facts_list(Fact facts[MAX_FOLD_FACTS], const FoldJob *job);

#endif
