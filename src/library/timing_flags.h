#ifndef PERIASTRON_LIBRARY_TIMING_FLAGS_H
#define PERIASTRON_LIBRARY_TIMING_FLAGS_H

#include "flags/flag.h"
#include "fold/fold.h"
#include "sift/known.h"

/* The flags that lead from a candidate to a confirmed pulsar. Each macro fills a FlagGroup. */

extern const Flag catalogue_flags[], product_flags[];

#define CATALOGUE_FLAGS(Type, member)                                                              \
    "Known pulsars", catalogue_flags, .offset = OFFSET_AS(CatalogueOptions, Type, member)
#define PRODUCT_FLAGS(Type, member)                                                                \
    "For timing and other programs", product_flags, .offset = OFFSET_AS(FoldProducts, Type, member)

#endif
