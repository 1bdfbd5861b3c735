#ifndef PERIASTRON_TESTS_SEARCH_PLAIN_SEARCH_H
#define PERIASTRON_TESTS_SEARCH_PLAIN_SEARCH_H

#include "model/bank.h"
#include "model/row.h"
#include "search/prepared.h"

/* The search with no screen: every sum of every template, from FFTW in double precision. */
void plain_search(RowList *rows, const PreparedSeries *series, const Bank *bank);

#endif
