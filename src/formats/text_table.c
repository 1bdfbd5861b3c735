#include "formats/text_table.h"

#include "base/caller.h"
#include "base/memory.h"
#include "base/parse.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE_BYTES = 1 << 16, MAX_TITLE_ROWS = 3, MAX_QUOTED_BYTES = 40 };

static const char SEPARATORS[] = " \t,;";

struct TextTable {
    FILE *stream;
    const char *path;
    const Caller *caller;
    size_t line_number;
    unsigned n_titles;
    bool has_rows;
    size_t start, end; /* The unread part of the buffer, which a NUL follows. */
    char buffer[MAX_LINE_BYTES + 1];
};

static bool is_separator(char c)
{
    return c != '\0' && strchr(SEPARATORS, c);
}

static size_t count_blanks(const char *text)
{
    return strspn(text, " \t");
}

static Status refill(TextTable *table, Error *err)
{
    table->end -= table->start;
    memmove(table->buffer, table->buffer + table->start, table->end);
    table->start = 0;
    table->end += fread(table->buffer + table->end, 1, MAX_LINE_BYTES - table->end, table->stream);
    table->buffer[table->end] = '\0';
    if (ferror(table->stream))
        return fail(err, STATUS_FILE, "%s: cannot read: %s", table->path, strerror(errno));
    return STATUS_OK;
}

Status text_table_open(TextTable **table, const char *path, const Caller *caller, Error *err)
{
    TextTable *opened = allocate(1, sizeof *opened, err);
    *table = NULL;
    if (!opened)
        return STATUS_NO_MEMORY;
    opened->path = path;
    opened->caller = caller;
    opened->stream = fopen(path, "rb");
    const Status status =
        opened->stream ? refill(opened, err)
                       : fail(err, STATUS_FILE, "%s: cannot open: %s", path, strerror(errno));
    if (status != STATUS_OK) {
        text_table_close(opened);
        return status;
    }
    opened->start = (size_t)(text_skip_order_mark(opened->buffer) - opened->buffer);
    *table = opened;
    return STATUS_OK;
}

void text_table_close(TextTable *table)
{
    if (table && table->stream)
        fclose(table->stream);
    free(table);
}

Status text_table_blame(const TextTable *table, Error *err)
{
    return fail(err, STATUS_BAD_VALUE, "%s: line %zu: %s", table->path, table->line_number,
                err->text);
}

static Status read_line(TextTable *table, char **line, Error *err)
{
    size_t length = strcspn(table->buffer + table->start, "\r\n");
    /* Both bytes of a CR LF must be in view. */
    if (table->start + length + 1 >= table->end && !feof(table->stream)) {
        TRY(refill(table, err));
        length = strcspn(table->buffer, "\r\n");
    }
    *line = table->start < table->end ? table->buffer + table->start : NULL;
    if (!*line)
        return STATUS_OK;
    table->line_number++;
    if (length + 1 >= MAX_LINE_BYTES) {
        error_set(err, "longer than the limit of %d bytes", MAX_LINE_BYTES - 2);
        return text_table_blame(table, err);
    }
    if ((*line)[length] == '\0' && table->start + length < table->end) {
        error_set(err, "holds a NUL byte, so the file is binary or UTF-16; save it as UTF-8 text");
        return text_table_blame(table, err);
    }
    char *rest = *line;
    text_take_line(&rest);
    table->start = (size_t)(rest - table->buffer);
    return STATUS_OK;
}

/* What a spreadsheet saves for a failed formula looks like a comment, but must not drop a row. */
static bool ends_row(const char *text)
{
    static const char *const failures[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                           "#NUM!", "#NAME?",  "#NULL!"};
    for (size_t i = 0; *text == '#' && i < COUNT_OF(failures); i++)
        if (strncmp(text, failures[i], strlen(failures[i])) == 0)
            return false;
    return *text == '\0' || *text == '#' || *text == '%';
}

Status text_table_next_line(TextTable *table, char **line, Error *err)
{
    do {
        TRY(read_line(table, line, err));
        if (!*line)
            return STATUS_OK;
        /* A spreadsheet saves an empty row as its separators. */
    } while (ends_row(*line + strspn(*line, " \t,;\"")));
    *line = text_trim(*line);
    return STATUS_OK;
}

static bool starts_like_number(const char *text)
{
    text += *text == '"';
    text += *text == '-' || *text == '+';
    return isdigit((unsigned char)text[*text == '.']);
}

/* Words in both of the first two columns: a row with one spoilt value is not taken for a title. */
static bool is_title(const char *line)
{
    const char *second = line + strcspn(line, SEPARATORS);
    const char *end;
    (void)parse_leading_real(line, &end); /* It knows the spellings of infinity and NaN. */
    return end != second && !starts_like_number(line) &&
           !starts_like_number(second + strspn(second, SEPARATORS));
}

/* Whether a title has the name of every column, but in another order. */
static bool reorders_columns(const char *title, const char *const *names, size_t n_columns)
{
    bool is_reordered = false;
    const char *previous = title;
    for (size_t column = 0; column < n_columns; column++) {
        const char *place = strcasestr(title, names[column]);
        if (!place)
            return false;
        is_reordered |= place < previous;
        previous = place;
    }
    return is_reordered;
}

static Status refuse_decimal_comma(const char *line, Error *err)
{
    return fail(err, STATUS_BAD_VALUE,
                "'%.*s' seems to have a decimal comma or a thousands separator; write numbers like "
                "1234.5",
                MAX_QUOTED_BYTES, line);
}

/* Moves *cursor from the start of a value to its end. */
static Status parse_value(double *value, const char **cursor, const char *name, Error *err)
{
    const char *field = *cursor;
    if (ends_row(field) || is_separator(*field))
        return fail(err, STATUS_BAD_VALUE, "the %s is missing", name);
    const bool is_quoted = *field == '"';
    const char *end;
    *value = parse_leading_real(field + is_quoted, &end);
    bool is_number = end != field + is_quoted && isfinite(*value);
    if (is_quoted) {
        if (is_number && *end == ',')
            return refuse_decimal_comma(field, err);
        end += count_blanks(end);
        is_number = is_number && *end++ == '"';
    }
    if (!is_number || !(*end == '\0' || *end == '#' || is_separator(*end)))
        return fail(err, STATUS_BAD_VALUE, "the %s, '%.*s', is not a finite number", name,
                    (int)MIN(strcspn(field, SEPARATORS), MAX_QUOTED_BYTES), field);
    *cursor = end;
    return STATUS_OK;
}

static Status parse_row(double *values, const char *line, const char *const *names,
                        size_t n_columns, Error *err)
{
    /* A comma between digits parts columns only in a row where nothing else parts numbers. */
    bool has_comma_between_digits = false, has_other_separator = false;
    const char *cursor = line;
    for (size_t column = 0; column < n_columns; column++) {
        TRY(parse_value(&values[column], &cursor, names[column], err));
        const char *separator = cursor;
        cursor += count_blanks(cursor);
        cursor += *cursor == ',' || *cursor == ';';
        cursor += count_blanks(cursor);
        if (*separator == ',' && cursor == separator + 1)
            has_comma_between_digits |=
                isdigit((unsigned char)separator[-1]) && isdigit((unsigned char)*cursor);
        else
            has_other_separator |= starts_like_number(cursor);
        if (has_comma_between_digits && has_other_separator)
            return refuse_decimal_comma(line, err);
    }
    return STATUS_OK;
}

Status text_table_next_row(TextTable *table, double *values, const char *const *names,
                           size_t n_columns, bool *found, Error *err)
{
    char *line;
    *found = false;
    TRY(text_table_next_line(table, &line, err));
    while (line && !table->has_rows && table->n_titles < MAX_TITLE_ROWS && is_title(line)) {
        if (reorders_columns(line, names, n_columns)) {
            error_set(err,
                      "the columns are in the wrong order: they must start with the %s and the %s",
                      names[0], names[1]);
            return text_table_blame(table, err);
        }
        table->n_titles++;
        log_line(table->caller, LOG_INFO, "%s: line %zu is taken for a title: %.*s", table->path,
                 table->line_number, MAX_QUOTED_BYTES, line);
        TRY(text_table_next_line(table, &line, err));
    }
    if (!line && !table->has_rows && table->n_titles > 0)
        return fail(err, STATUS_BAD_VALUE, "%s: holds words, but no row of numbers", table->path);
    if (!line)
        return STATUS_OK;
    if (parse_row(values, line, names, n_columns, err) != STATUS_OK)
        return text_table_blame(table, err);
    *found = table->has_rows = true;
    return STATUS_OK;
}
