#ifndef PERIASTRON_EXACT_REDNESS_H
#define PERIASTRON_EXACT_REDNESS_H

#include "model/geometry.h"
#include "model/series.h"

/* Removes the mean, and scales the series so that white noise has a mean power of 1 in a search
 * with this geometry. A constant series becomes zeros. */
void series_standardise(Series *series, const Geometry *geometry);

/* The same for noise of any smooth spectrum. Where few bins tell its level, as at the lowest
 * frequencies, the power is set lower, so that high powers are no more common than their
 * significance says. Zapped ranges become empty; `zaps` may be NULL. */
Status series_deredden(Series *series, const Geometry *geometry, const ZapList *zaps, Error *err);

#endif
