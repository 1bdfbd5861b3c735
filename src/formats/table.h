#ifndef PERIASTRON_FORMATS_TABLE_H
#define PERIASTRON_FORMATS_TABLE_H

#include "base/status.h"

#include <stdio.h>

/* Named columns, each one array. The library hands them out, and CSV files are written from them.
 */

/* Of double, int64_t, const char * and float. */
typedef enum { COLUMN_REAL, COLUMN_INTEGER, COLUMN_TEXT, COLUMN_FLOATS } ColumnType;

typedef struct {
    const char *name; /* A literal. */
    ColumnType type;
    int decimals, digits; /* How a real is written: with one of the two. NAN is an empty field. */
    bool is_quoted;       /* For a text of the user's. */
    size_t width;         /* How many floats a row has. */
} Column;

/* Each fills a Column. */
#define DECIMALS(name, count) (name), COLUMN_REAL, .decimals = (count)
#define DIGITS(name, count) (name), COLUMN_REAL, .digits = (count)
#define INTEGERS(name) (name), .type = COLUMN_INTEGER
#define TEXTS(name) (name), .type = COLUMN_TEXT
#define FLOATS(name, count) (name), COLUMN_FLOATS, .width = (count)

typedef struct PeriastronTable {
    Column *columns;
    void **arrays;
    size_t n_columns, n_rows;
    size_t n_cells_put;
    bool lacked_memory;
} Table;

/* All cells start as zeros. The table is to be freed even after a failure. */
Status table_make(Table *table, const Column *columns, size_t n_columns, size_t n_rows, Error *err);

/* Each fills the next cell, row by row. Texts are copied. A table with floats is filled through its
 * arrays instead. */
void table_put(Table *table, double number);
void table_put_text(Table *table, const char *text);
/* After the last cell. */
Status table_finish(const Table *table, Error *err);

/* For a table without floats. */
void table_write_csv(FILE *stream, const Table *table);

/* Accepts a zeroed table. */
void table_free(Table *table);

/* Quoted, and marked as text where a spreadsheet would take it for a formula. */
void csv_write_name(FILE *stream, const char *text);
/* After a comma. NAN is an empty field. */
void csv_write_number(FILE *stream, double value);

#endif
