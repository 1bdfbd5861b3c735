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
/* The head of a table that report.js sorts, at first by its first column. */
typedef struct {
    const char *title, *meaning; /* Written as they are. */
    bool best_is_highest;
} PageColumn;
void survey_titles_write(FILE *stream, const PageColumn *columns, size_t n_columns);
/* One cell of a table, which is empty unless the value is known. */
void survey_field_write(FILE *stream, double value, int decimals, bool is_known);
Status interference_figure_write(FILE *stream, const Findings *findings,
                                 const Observation *observation, Error *err);

#endif
