#ifndef PERIASTRON_REPORT_SURVEY_REPORT_H
#define PERIASTRON_REPORT_SURVEY_REPORT_H

#include "formats/table.h"
#include "report/fold_figure.h"
#include "survey/survey.h"

/* Writes a finished survey's candidates.csv, each folded candidate's .svg and .par, and last of all
 * index.html. Every file appears whole or not at all. */
Status survey_report_write(const Survey *survey, const Table *candidates, Error *err);

/* Its parts. `figures` has one for each of the survey's folds. */
Status survey_page_write(FILE *stream, const Survey *survey, const FoldFigure *figures, Error *err);
void survey_overview_write(FILE *stream, const Survey *survey, size_t n_sources);
Status survey_known_write(FILE *stream, const Survey *survey, Error *err);
Status interference_figure_write(FILE *stream, const Findings *findings,
                                 const Observation *observation, Error *err);

#endif
