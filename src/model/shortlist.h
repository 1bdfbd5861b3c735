#ifndef PERIASTRON_MODEL_SHORTLIST_H
#define PERIASTRON_MODEL_SHORTLIST_H

#include "model/bank.h"
#include "model/harmonic.h"
#include "model/row.h"

/* A harmonic sum that may yet reach the result. Its true value lies in low ... high, and the two
 * are equal once it has been computed exactly. */
typedef struct {
    uint32_t template_number, index, level;
    double low, high;
} Contender;

/* Every sum that the templates so far leave in the running, whatever order they came in. */
typedef struct {
    const Bank *bank; /* Not owned. */
    double thresholds[N_LEVELS];
    double floors[N_LEVELS]; /* No sum below these can reach the result. They only rise. */
    Contender *contenders;
    size_t count, capacity;
} Shortlist;

Shortlist shortlist_make(const Bank *bank, double false_alarm, uint32_t n_bins);
void shortlist_free(Shortlist *list);

/* `copy` must be a list, possibly a zeroed one. */
Status shortlist_copy(Shortlist *copy, const Shortlist *list, Error *err);

/* Ignores a contender that lies below the floor. */
Status shortlist_add(Shortlist *list, Contender contender, Error *err);

/* Raises the floors as far as the contenders' low ends prove, and drops each contender that is
 * beaten even at its high end. */
void shortlist_prune(Shortlist *list);

/* The result. The list must be pruned, and all its contenders exact. */
void shortlist_rows(RowList *rows, const Shortlist *list, double padded_duration_s);

#endif
