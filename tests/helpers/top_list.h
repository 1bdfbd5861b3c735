#ifndef PERIASTRON_TESTS_CORE_TOP_LIST_H
#define PERIASTRON_TESTS_CORE_TOP_LIST_H

#include "model/bank.h"
#include "model/harmonic.h"
#include "model/row.h"

/* The top list exactly as docs/search.md words it, with no floors and no pruning: the plain twin
 * of model/shortlist.h. It lives in test_memory(). */

typedef struct {
    double sum, significance;
    uint32_t template_number, spin, level;
} TopSlot;

typedef struct {
    double thresholds[N_LEVELS];
    TopSlot *slots[N_LEVELS]; /* One for each spin bin. */
    uint32_t n_spins;
} TopList;

TopList top_list_make(double false_alarm, uint32_t n_bins, uint32_t n_spins);
void top_list_offer(TopList *list, uint32_t template_number, uint32_t index, uint32_t level,
                    double sum);

/* Uses the list up. */
void top_list_rows(RowList *rows, TopList *list, const Bank *bank, double duration_s);

/* Compares them as a result file would hold them. */
void check_same_rows(const RowList *rows, const RowList *expected, const char *what);

#endif
