#ifndef PERIASTRON_FORMATS_TEXT_TABLE_H
#define PERIASTRON_FORMATS_TEXT_TABLE_H

#include "base/caller.h"

#include <stdbool.h>
#include <stddef.h>

/* Reads rows of numbers as people and spreadsheets save them. Blanks, tabs, commas or semicolons
 * part the columns, and values may be quoted. It skips a UTF-8 byte order mark, blank lines,
 * comments (from # or %) and a few title rows, and takes any line ending, or none on the last
 * line. Decimal commas and UTF-16 are refused by name. Memory does not grow with the file. */
typedef struct TextTable TextTable;

/* `path` must outlive the table. */
Status text_table_open(TextTable **table, const char *path, const Caller *caller, Error *err);

/* Fills `values` with the first n_columns finite numbers of the next row, and ignores further
 * columns. `names` are the columns' names, for messages. At the end of the file *found is false. */
Status text_table_next_row(TextTable *table, double *values, const char *const *names,
                           size_t n_columns, bool *found, Error *err);

/* For a format that has more than numbers: the next line that is not blank or a comment, without
 * the blanks around it. The caller may change it until the next call. NULL at the end. */
Status text_table_next_line(TextTable *table, char **line, Error *err);

/* Puts the file's name and the latest line's number before err's text. Returns STATUS_BAD_VALUE. */
Status text_table_blame(const TextTable *table, Error *err);

/* Accepts NULL. */
void text_table_close(TextTable *table);

#endif
