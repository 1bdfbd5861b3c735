#ifndef PERIASTRON_TELESCOPE_INTERFERENCE_H
#define PERIASTRON_TELESCOPE_INTERFERENCE_H

#include "base/caller.h"
#include "model/series.h"
#include "telescope/reader_options.h"

extern const char *const zap_format_names[N_ZAP_FORMATS];

/* The kind that the extension names (.zap, .zaplist, .birds), or ZAP_BY_EXTENSION for any other. */
ZapFormat interference_format_of(const char *path);

/* Reads any interference list as ranges; an unknown extension counts as .zap. PRESTO's entries are
 * widened to one Fourier bin of a series that lasts duration_s, unless that is 0. A list that
 * cannot be opened is STATUS_UNKNOWN_INPUT. The caller frees zaps->ranges. */
Status interference_read(ZapList *zaps, const char *path, ZapFormat format, double duration_s,
                         const Caller *caller, Error *err);

#endif
