#ifndef PERIASTRON_EXACT_WHITEN_H
#define PERIASTRON_EXACT_WHITEN_H

#include "base/caller.h"
#include "model/geometry.h"
#include "model/series.h"

/* Flattens the spectrum and fills the zapped ranges with seeded noise, as docs/search.md defines,
 * in double precision. Bins whose median is zero become zero; a zap range is cut to the band, and
 * a reversed one is empty. To keep the peak of memory low it takes over series->samples, success
 * or not, and sets it to NULL. *whitened gets N samples from allocate_large(). */
Status whiten_series(double **whitened, Series *series, const Geometry *geometry,
                     const SearchSettings *settings, const ZapList *zaps, const Caller *caller,
                     Error *err);

#endif
