#include "formats/table.h"

#include "base/memory.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Status table_make(Table *table, const Column *columns, size_t n_columns, size_t n_rows, Error *err)
{
    *table = (Table){allocate(n_columns, sizeof *columns, err),
                     allocate(n_columns, sizeof(void *), err), .n_rows = n_rows};
    if (!table->columns || !table->arrays)
        return STATUS_NO_MEMORY;
    for (; table->n_columns < n_columns; table->n_columns++) {
        const Column *column = &columns[table->n_columns];
        const size_t cell_bytes[] = {sizeof(double), sizeof(int64_t), sizeof(char *),
                                     MAX(column->width, 1) * sizeof(float)};
        table->columns[table->n_columns] = *column;
        if (!(table->arrays[table->n_columns] = allocate(n_rows, cell_bytes[column->type], err)))
            return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

/* Returns the column. */
static size_t take_cell(Table *table, size_t *row)
{
    *row = table->n_cells_put / table->n_columns;
    assert(*row < table->n_rows);
    return table->n_cells_put++ % table->n_columns;
}

void table_put(Table *table, double number)
{
    size_t row;
    const size_t column = take_cell(table, &row);
    assert(table->columns[column].type <= COLUMN_INTEGER);
    if (table->columns[column].type == COLUMN_INTEGER)
        ((int64_t *)table->arrays[column])[row] = (int64_t)number;
    else
        ((double *)table->arrays[column])[row] = number;
}

void table_put_text(Table *table, const char *text)
{
    size_t row;
    const size_t column = take_cell(table, &row);
    assert(table->columns[column].type == COLUMN_TEXT);
    const char *copy = *text ? strdup(text) : ""; /* Most are empty. */
    ((const char **)table->arrays[column])[row] = copy;
    table->lacked_memory |= !copy;
}

Status table_finish(const Table *table, Error *err)
{
    assert(table->n_cells_put == table->n_rows * table->n_columns);
    return table->lacked_memory ? fail(err, STATUS_NO_MEMORY, "out of memory while making a table")
                                : STATUS_OK;
}

static void write_cell(FILE *stream, const Column *column, const void *array, size_t row)
{
    if (column->type == COLUMN_INTEGER) {
        fprintf(stream, "%" PRId64, ((const int64_t *)array)[row]);
    } else if (column->type == COLUMN_TEXT) {
        const char *text = ((const char *const *)array)[row];
        if (column->is_quoted)
            csv_write_name(stream, text);
        else
            fputs(text, stream);
    } else if (!isnan(((const double *)array)[row])) {
        fprintf(stream, column->digits ? "%.*g" : "%.*f", column->digits + column->decimals,
                ((const double *)array)[row]);
    }
}

void table_write_csv(FILE *stream, const Table *table)
{
    for (size_t c = 0; c < table->n_columns; c++)
        fprintf(stream, "%s%c", table->columns[c].name, c + 1 < table->n_columns ? ',' : '\n');
    for (size_t row = 0; row < table->n_rows; row++) {
        for (size_t c = 0; c < table->n_columns; c++) {
            write_cell(stream, &table->columns[c], table->arrays[c], row);
            fputc(c + 1 < table->n_columns ? ',' : '\n', stream);
        }
    }
}

void table_free(Table *table)
{
    for (size_t c = 0; c < table->n_columns; c++) {
        char **texts = table->columns[c].type == COLUMN_TEXT ? table->arrays[c] : NULL;
        for (size_t row = 0; texts && row < table->n_rows; row++)
            if (texts[row] && *texts[row])
                free(texts[row]);
        free(table->arrays[c]);
    }
    free(table->columns);
    free(table->arrays);
    *table = (Table){0};
}

void csv_write_name(FILE *stream, const char *text)
{
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

void csv_write_number(FILE *stream, double value)
{
    fputc(',', stream);
    if (!isnan(value))
        fprintf(stream, "%.12g", value);
}
