#ifndef PERIASTRON_REPORT_FOLD_FIGURE_H
#define PERIASTRON_REPORT_FOLD_FIGURE_H

#include "fold/fold.h"

#include <stdio.h>

/* All the plots of one folded candidate, under what the fold found. */
typedef struct {
    const FoldJob *job;
    /* Its power in each trial of the search that shows it. Drawn for a series, whose
     * fold cannot try other DMs, if there are two or more. */
    const double *trial_dms, *trial_powers;
    size_t n_trials;
} FoldFigure;

/* Writes one <svg> element. */
Status fold_figure_write(FILE *stream, const FoldFigure *figure, Error *err);

#endif
