#include "cli/astronomy/timing_flags.h"

const Flag catalogue_flags[] = {
    {"catalogue", 0, "FILE",
     "name the sources that are in this psrcat.db, ATNF table or folder of .par files",
     TEXT_AT(CatalogueOptions, path), .refuses_empty = true},
    {"field-radius", 0, "ARCMIN",
     "how far from its position the beam sees (its width at half power, if that is known, or 30)",
     REAL_AT(CatalogueOptions, field_radius_arcmin, 0.01, 10800)},
    {0}};
