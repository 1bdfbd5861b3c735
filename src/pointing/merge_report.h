#ifndef PERIASTRON_POINTING_MERGE_REPORT_H
#define PERIASTRON_POINTING_MERGE_REPORT_H

#include "base/claims.h"
#include "os/folder.h"
#include "pointing/merge.h"

/* The folder of a merged report, while it is written. Starts zeroed. */
typedef struct {
    FolderLock lock;
    char *path;
    size_t n_made; /* Of the path's last names. */
} MergeFolder;

/* Makes and locks it. One that holds a survey is STATUS_BAD_VALUE, and so is one with other files
 * of the report's names, unless they are to be overwritten. To be closed even after a failure. */
Status merge_folder_open(MergeFolder *opened, const char *folder, bool overwrite, Error *err);
/* Removes the folders that opening made, if they have stayed empty. */
void merge_folder_close(MergeFolder *opened);

/* Refuses a folder in which the report would replace a claimed input. */
Status merge_spare_inputs(const FileClaims *claims, const char *folder, Error *err);

/* A row for each survey, and one for each source. To be freed even after a failure. */
Status merge_beam_table_make(Table *table, const Merge *merge, Error *err);
Status merge_source_table_make(Table *table, const Merge *merge, Error *err);

typedef struct {
    const Merge *merge;
    const Table *beams, *sources;
} MergeReport;

/* Writes beams.csv, candidates.csv, and last of all index.html. */
Status merge_report_write(const MergeReport *report, const char *folder, Error *err);

/* The report's parts. So many sources get a section of the page. */
enum { MAX_SHOWN_SOURCES = 24 };
void merge_page_write(FILE *stream, const Merge *merge);
/* All beams, each marked by its best source; or, for one source, by its strength there. */
void sky_figure_write(FILE *stream, const Merge *merge, const MergedSource *source);

#endif
