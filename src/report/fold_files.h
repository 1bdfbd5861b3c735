#ifndef PERIASTRON_REPORT_FOLD_FILES_H
#define PERIASTRON_REPORT_FOLD_FILES_H

#include "fold/arrivals.h"
#include "report/fold_figure.h"

/* The files of one fold, each a name with its own extension. */
typedef enum {
    FOLD_FIGURE,
    FOLD_EPHEMERIS,
    FOLD_BARYCENTRIC_EPHEMERIS,
    FOLD_ARRIVALS,
    FOLD_PROFILE,
    FOLD_PFD,
    FOLD_ARCHIVE,
    N_FOLD_FILES
} FoldFile;

const char *fold_file_extension(FoldFile kind);

/* Whether it is written or, as a barycentric ephemeris that cannot be made, removed. A fold at a
 * given ephemeris writes none. */
bool fold_file_is_wanted(FoldFile kind, const FoldProducts *products, bool has_ephemeris);

/* Each atomically. `shape` may be NULL. */
Status fold_files_write(const char *name, const FoldFigure *figure, const FoldProducts *products,
                        const PulseShape *shape, const Caller *caller, Error *err);

#endif
