#ifndef PERIASTRON_STAGED_SOURCES_H
#define PERIASTRON_STAGED_SOURCES_H

#include "model/row.h"
#include "staged/climb.h"

/* Judges the finalists, best first, and gives one row for each source, at its fundamental.
 *
 * A row's significance is that of one trial of a search with one template, as a result's header
 * counts them: the orbits and pulse shapes that were tried for it have already been paid for. */
Status rows_of_finalists(RowList *rows, const Finalist *finalists, size_t count,
                         const StagedPlan *plan, const Phasor *spectrum, const Caller *caller,
                         Error *err);

#endif
