#ifndef PERIASTRON_REPORT_HISTORY_FIGURE_H
#define PERIASTRON_REPORT_HISTORY_FIGURE_H

#include "sift/history.h"

/* Writes one <svg> element, with a row of plots for each of the first max_shown sources that has a
 * history: spin and acceleration against date, and against each other. */
Status history_figure_write(FILE *stream, const SourceList *list, const SiftInput *inputs,
                            size_t max_shown, Error *err);

#endif
