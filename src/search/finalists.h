#ifndef PERIASTRON_SEARCH_FINALISTS_H
#define PERIASTRON_SEARCH_FINALISTS_H

#include "base/caller.h"
#include "model/shortlist.h"
#include "search/prepared.h"

typedef struct {
    size_t n_templates; /* Computed in this round; 0 when every contender is exact. */
    bool screen_was_wrong;
} FinalistRound;

/* Computes some more of the contenders exactly, the surest first, and prunes the list. A round is
 * short, so that the caller can attend to its host in between. If an exact sum lies outside what
 * the screen promised, nothing in the list can be trusted. */
Status finalists_refine(FinalistRound *outcome, Shortlist *list, const PreparedSeries *series,
                        const Caller *caller, Error *err);

/* To 32 bits, and to 0 if it is mere rounding, so that sums which are equal in theory tie however
 * they were computed. */
double finalists_round_sum(double sum, double mean_power);

/* Floors rest on screened sums, some long gone. Once the bank is done and every contender is exact,
 * the list must prove them again by itself; if it cannot, rows may have been lost. */
bool finalists_bear_out_floors(Shortlist *list);

/* Adds every sum of one template exactly, without a screen. Slow: for spectra that no screen can
 * thin out, such as one whose bins are all equal. */
Status finalists_add_template(Shortlist *list, const PreparedSeries *series,
                              uint32_t template_number, const Caller *caller, Error *err);

#endif
