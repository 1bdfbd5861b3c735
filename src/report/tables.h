#ifndef PERIASTRON_REPORT_TABLES_H
#define PERIASTRON_REPORT_TABLES_H

#include "survey/survey.h"

/* Each table is to be freed even after a failure. */

/* What candidates.csv holds. */
Status survey_table_make(Table *table, const Survey *survey, Error *err);

/* One row, under the same names. */
Status fold_table_make(Table *table, const FoldJob *job, Error *err);
/* A row for each bin. */
Status profile_table_make(Table *table, const PhaseView *view, Error *err);
/* A row for each slice of time or band. */
Status view_table_make(Table *table, const PhaseView *view, Error *err);

#endif
