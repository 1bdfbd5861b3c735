#ifndef PERIASTRON_SEARCH_TELESCOPE_SETTINGS_H
#define PERIASTRON_SEARCH_TELESCOPE_SETTINGS_H

#include "base/caller.h"
#include "model/geometry.h"
#include "model/series.h"

/* A work unit is searched with its flags as they are. Any other series has a length, a unit and a
 * colour of noise that nobody chose. */

/* Unpadded, a pulsar between two bins loses over half its power, and a short series gives only a
 * rough frequency. So this is 2 at least, and up to 10 while the transform stays cheap. */
double default_padding(uint32_t n_samples);

/* What was asked for, but:
 *  - padded_length is the first tuned length that gives at least the padding;
 *  - unless the box was given, it lets the search reach down to 1 Hz, or 3 cycles if that is more;
 *  - the noise is measured by the smooth curve unless both a box and the running median were asked
 *    for, since a median narrow enough to reach so low would make noise look significant. */
SearchSettings telescope_settings(const SearchSettings *asked, bool box_given, uint32_t n_samples,
                                  double sample_time_s);

/* Whitening by the running median leaves the edges' bins out and draws noise of a fixed size, so it
 * needs samples of zero mean and the right unit. This rewrites them so. */
void series_fit_for_median(Series *series, const SearchSettings *settings, const Caller *caller);

#endif
