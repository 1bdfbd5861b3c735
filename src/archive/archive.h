#ifndef PERIASTRON_ARCHIVE_ARCHIVE_H
#define PERIASTRON_ARCHIVE_ARCHIVE_H

#include "fold/fold.h"

#include <stdio.h>

/* A job that has kept its parts, in other programs' formats. Both put the dispersion between the
 * bands back, since their readers expect to remove it. */

/* PRESTO's .pfd. */
void pfd_write(FILE *stream, const FoldJob *job);

/* Fold-mode PSRFITS. */
Status psrfits_archive_write(FILE *stream, const FoldJob *job, Error *err);

#endif
