#ifndef PERIASTRON_FORMATS_TEXT_TABLE_H
#define PERIASTRON_FORMATS_TEXT_TABLE_H

#include "base/caller.h"

/* Reads rows of numbers as people and spreadsheets save them. Blanks, tabs, commas or semicolons
 * part the columns, and values may be quoted. It skips a UTF-8 byte order mark, blank lines,
 * comments (from # or %) and a few title rows, and takes any line ending, or none on the last
 * line. Decimal commas and UTF-16 are refused by name. Memory does not grow with the file. */
typedef struct {
    const char *path;
    Status if_unreadable; /* For a file of which nothing can be read. */
    const Caller *caller;
    void *context; /* For the visitor. */
    /* If not 0, rows have at least so many numbers, and a first column that only numbers the rows,
     * as R and pandas write it, is left out. */
    size_t least_columns;
    const char *mark; /* A word that may start a row, and is no label. Or NULL. */
} TextTable;

/* Each stops at the first failure of `visit`. A STATUS_BAD_VALUE gets the file's name and the
 * line's number before its text. */

/* Gives the first n_columns finite numbers of each row, and ignores further columns. `names` are
 * the columns' names, for messages. */
enum { MAX_TABLE_COLUMNS = 8 };
typedef Status RowVisitor(void *context, const double *values, Error *err);
Status text_table_read_rows(const TextTable *table, const char *const *names, size_t n_columns,
                            RowVisitor *visit, Error *err);

/* A second form of row, which starts with a word in any case and then has its own columns. */
typedef struct {
    const char *word;
    const char *const *names;
    size_t n_columns;
    RowVisitor *visit;
} MarkedRows;
Status text_table_read_two_forms(const TextTable *table, const char *const *names, size_t n_columns,
                                 RowVisitor *visit, const MarkedRows *marked, Error *err);

/* For a format that has more than numbers: gives each line that is not blank or a comment, without
 * the blanks around it. The visitor may change it. */
typedef Status LineVisitor(void *context, char *line, size_t line_number, Error *err);
Status text_table_read_lines(const TextTable *table, LineVisitor *visit, Error *err);

#endif
