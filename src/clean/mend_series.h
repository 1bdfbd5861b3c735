#ifndef PERIASTRON_CLEAN_MEND_SERIES_H
#define PERIASTRON_CLEAN_MEND_SERIES_H

#include "base/status.h"

/* Fills a time series' dropouts with its baseline, and cuts back spikes that are too few or too
 * irregular to be a pulsar's. Sets *n_mended to the number of samples changed. See
 * docs/interference.md. */
Status mend_series(size_t *n_mended, float *samples, size_t count, Error *err);

#endif
