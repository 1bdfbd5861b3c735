#ifndef PERIASTRON_FOLD_EPHEMERIS_H
#define PERIASTRON_FOLD_EPHEMERIS_H

#include "fold/fold.h"

/* Writes a folded job's model atomically, as the .par file that TEMPO, TEMPO2, PINT and PRESTO
 * read. docs/fold.md says how to use one that is topocentric. */
Status ephemeris_write(const char *path, const FoldJob *job, Error *err);

/* "topocentric" or "barycentric". */
const char *time_frame_name(const Observation *observation);

#endif
