#ifndef PERIASTRON_SIFT_KNOWN_H
#define PERIASTRON_SIFT_KNOWN_H

#include "sift/sift.h"

/* Which sources are known pulsars. docs/timing.md gives the rules. */

typedef struct {
    const char *path;           /* NULL for none. */
    double field_radius_arcmin; /* 0 if not given. */
} CatalogueOptions;

/* The radius to take for a beam whose width is not known. */
#define USUAL_FIELD_RADIUS_DEG 0.5

/* False if the result has no position. */
bool result_direction(double direction[3], const ResultFacts *facts);

/* Sets each source's `known`, which points into the catalogue. */
void sources_name_known(SourceList *list, const SiftInput *inputs, const Catalogue *catalogue,
                        double field_radius_deg);

/* Says what kept the results from being barycentred, and from being named if that was wanted. */
void source_list_warn_of_lacks(const SourceList *list, bool wants_names, const Caller *caller);

#endif
