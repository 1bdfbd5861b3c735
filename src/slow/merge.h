#ifndef PERIASTRON_SLOW_MERGE_H
#define PERIASTRON_SLOW_MERGE_H

#include "sift/sift.h"
#include "slow/slow_search.h"

/* Puts slow pulsars into a sift's list, in place of the sources that are their harmonics. found[i]
 * holds those of the series of inputs[i], and n_trials counts the tries in all series. On failure
 * the list is unchanged. */
Status slow_merge(SourceList *list, const SiftInput *inputs, const SlowList *found, size_t n_inputs,
                  double n_trials, Error *err);

#endif
