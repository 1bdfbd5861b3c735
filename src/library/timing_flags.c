#include "library/timing_flags.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

const Flag catalogue_flags[] = {
    {"catalogue", 0, "FILE",
     "name the sources that are in this psrcat.db, ATNF table or folder of .par files",
     TEXT_AT(CatalogueOptions, path), .refuses_empty = true},
    {"field-radius", 0, "ARCMIN",
     "how far from its position the beam sees (its width at half power, if that is known, or 30)",
     REAL_AT(CatalogueOptions, field_radius_arcmin, 0.01, 10800)},
    {0}};

static Status parse_parts(void *field, const char *text, Error *err)
{
    FoldProducts *products = field;
    const char *colon = strchr(text, ':');
    char *times = format_text(err, "%.*s", (int)strcspn(text, ":"), text);
    const Status status =
        times ? parse_count(&products->n_times, times, "--toas TIMES", 1, MAX_FOLD_SLICES, err)
              : STATUS_NO_MEMORY;
    free(times);
    TRY(status);
    return parse_count(&products->n_bands, colon ? colon + 1 : "1", "--toas BANDS", 1,
                       MAX_FOLD_BANDS, err);
}

const Flag product_flags[] = {
    {"toas", 0, "TIMES[:BANDS]",
     "write arrival times for so many parts of the time and the band, up to 128:32, as .toa",
     PARSED_BY(parse_parts)},
    {"pfd", 0, NULL, "write PRESTO's .pfd", SWITCH_AT(FoldProducts, pfd)},
    {"archive", 0, NULL, "write fold-mode PSRFITS for PSRCHIVE, as .ar",
     SWITCH_AT(FoldProducts, archive)},
    {0}};
