#include "formats/text_table.h"

#include "base/parse.h"
#include "base/text.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_LINE_BYTES = 1 << 16, MAX_TITLE_ROWS = 3, MAX_QUOTED_BYTES = 40 };

static const char SEPARATORS[] = " \t,;";

typedef struct {
    FILE *stream;
    const char *path;
    size_t line_number;
    size_t start, end; /* The unread part of the buffer, which a NUL follows. */
    char buffer[MAX_LINE_BYTES + 1];
} LineReader;

typedef struct {
    const TextTable *table;
    const char *const *names;
    size_t n_columns;
    RowVisitor *visit;
    const MarkedRows *marked; /* May be NULL. */
    unsigned n_titles;
    bool has_rows;
} RowReader;

static bool is_separator(char c)
{
    return c != '\0' && strchr(SEPARATORS, c);
}

static size_t count_blanks(const char *text)
{
    return strspn(text, " \t");
}

static bool starts_like_number(const char *text)
{
    text += *text == '"';
    text += *text == '-' || *text == '+';
    return isdigit((unsigned char)text[*text == '.']);
}

static Status refill(LineReader *reader, Error *err)
{
    reader->end -= reader->start;
    memmove(reader->buffer, reader->buffer + reader->start, reader->end);
    reader->start = 0;
    reader->end +=
        fread(reader->buffer + reader->end, 1, MAX_LINE_BYTES - reader->end, reader->stream);
    reader->buffer[reader->end] = '\0';
    if (ferror(reader->stream))
        return fail(err, STATUS_FILE, "%s: cannot read: %s", reader->path, strerror(errno));
    return STATUS_OK;
}

static Status read_line(LineReader *reader, char **line, Error *err)
{
    size_t length = strcspn(reader->buffer + reader->start, "\r\n");
    /* Both bytes of a CR LF must be in view. */
    if (reader->start + length + 1 >= reader->end && !feof(reader->stream)) {
        TRY(refill(reader, err));
        length = strcspn(reader->buffer, "\r\n");
    }
    *line = reader->start < reader->end ? reader->buffer + reader->start : NULL;
    if (!*line)
        return STATUS_OK;
    reader->line_number++;
    if (length + 1 >= MAX_LINE_BYTES)
        return fail(err, STATUS_BAD_VALUE, "longer than the limit of %d bytes", MAX_LINE_BYTES - 2);
    if ((*line)[length] == '\0' && reader->start + length < reader->end)
        return fail(err, STATUS_BAD_VALUE,
                    "holds a NUL byte, so the file is binary or UTF-16; save it as UTF-8 text");
    char *rest = *line;
    text_take_line(&rest);
    reader->start = (size_t)(rest - reader->buffer);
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

/* ---- A column of row labels ---- */

typedef struct {
    bool is_decided, is_present;
    enum { PLAIN_TITLE, INDENTED_TITLE, NAMES_LABELS, LEAVES_ROOM } title;
    size_t n_title_cells;
} RowLabels;

static const char *after_cell(const char *cell)
{
    const char *quote = *cell == '"' ? strchr(cell + 1, '"') : NULL;
    const char *end = quote ? quote + 1 : cell + strcspn(cell, SEPARATORS);
    end += count_blanks(end);
    end += *end == ',' || *end == ';';
    return end + count_blanks(end);
}

static size_t count_cells(const char *line, bool only_numbers)
{
    size_t count = 0;
    for (; !ends_row(line) && (!only_numbers || starts_like_number(line)); line = after_cell(line))
        count++;
    return count;
}

static bool cell_is(const char *cell, const char *word)
{
    cell += *cell == '"';
    return strncasecmp(cell, word, strlen(word)) == 0 && strchr(" \t,;\":.", cell[strlen(word)]);
}

static void note_title(RowLabels *labels, const char *line, bool is_indented)
{
    static const char *const names[] = {"index", "idx", "id",     "row", "n",
                                        "no",    "nr",  "number", "x",   "unnamed"};
    labels->n_title_cells = count_cells(line, false);
    labels->title = is_indented ? INDENTED_TITLE : PLAIN_TITLE;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (cell_is(line, names[i]))
            labels->title = NAMES_LABELS;
    if (*line == ',' || *line == ';' || strncmp(line, "\"\"", 2) == 0)
        labels->title = LEAVES_ROOM;
}

/* Of the first row. Only the title or quotation marks tell a label from a frequency. */
static bool starts_with_label(const RowLabels *labels, const char *line, size_t least_columns)
{
    const char *second = after_cell(line);
    const size_t n_cells = count_cells(line, false);
    if (labels->title == LEAVES_ROOM && n_cells == labels->n_title_cells)
        return true;
    if (count_cells(second, true) < least_columns)
        return false;
    const size_t n_digits = strspn(line + (*line == '"'), "0123456789");
    const bool is_whole = n_digits > 0 && strchr(" \t,;\"", line[(*line == '"') + n_digits]);
    const bool lacks_a_title = labels->n_title_cells + 1 == n_cells;
    if (*line == '"' && (lacks_a_title || (is_whole && *second != '"')))
        return true;
    /* R's write.table without quotation marks. */
    if (lacks_a_title && labels->n_title_cells > 0 && is_whole && n_digits == 1 && *line == '1')
        return true;
    return is_whole &&
           (labels->title == INDENTED_TITLE ? lacks_a_title : labels->title != PLAIN_TITLE);
}

/* What is left of a line for the visitor, or NULL for a title that it might take for a row. */
static char *without_label(RowLabels *labels, char *line, const TextTable *table)
{
    const bool is_indented = count_blanks(line) > 0;
    line = text_trim(line);
    if (!labels->is_decided && table->least_columns > 0) {
        /* pandas gives columns that have no name their numbers. */
        const bool is_numbered_title = strncmp(line, ",0,1", 4) == 0;
        if (is_numbered_title ||
            !(starts_like_number(line) || starts_like_number(after_cell(line)))) {
            note_title(labels, line, is_indented);
            return is_numbered_title
                       ? NULL
                       : line + (labels->title == LEAVES_ROOM ? after_cell(line) - line : 0);
        }
        labels->is_decided = true;
        labels->is_present = !(table->mark && cell_is(line, table->mark)) &&
                             starts_with_label(labels, line, table->least_columns);
        if (labels->is_present)
            log_line(table->caller, LOG_INFO, "%s: the first column is taken for row numbers",
                     table->path);
    }
    return line + (labels->is_present ? after_cell(line) - line : 0);
}

/* ---- Lines and rows ---- */

static Status visit_lines(LineReader *reader, const TextTable *table, LineVisitor *visit,
                          Error *err)
{
    if (refill(reader, err) != STATUS_OK)
        return table->if_unreadable;
    reader->start = (size_t)(text_skip_order_mark(reader->buffer) - reader->buffer);
    RowLabels labels = {0};
    for (;;) {
        char *line;
        TRY(read_line(reader, &line, err));
        if (!line)
            return STATUS_OK;
        /* A spreadsheet saves an empty row as its separators. */
        if (!ends_row(line + strspn(line, " \t,;\"")) &&
            (line = without_label(&labels, line, table)))
            TRY(visit(table->context, line, reader->line_number, err));
    }
}

Status text_table_read_lines(const TextTable *table, LineVisitor *visit, Error *err)
{
    LineReader reader = {.stream = fopen(table->path, "rb"), .path = table->path};
    if (!reader.stream)
        return fail(err, table->if_unreadable, "%s: cannot open: %s", table->path, strerror(errno));
    const Status status = visit_lines(&reader, table, visit, err);
    fclose(reader.stream);
    if (status == STATUS_BAD_VALUE)
        error_set(err, "%s: line %zu: %s", table->path, reader.line_number, err->text);
    return status;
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

/* What follows the word and its separator, or NULL if the line does not start with it. */
static const char *after_word(const char *line, const char *word)
{
    const bool is_quoted = *line == '"';
    if (strncasecmp(line + is_quoted, word, strlen(word)) != 0)
        return NULL;
    line += is_quoted + strlen(word);
    if ((is_quoted && *line++ != '"') || !is_separator(*line))
        return NULL;
    line += count_blanks(line);
    line += *line == ',' || *line == ';';
    return line + count_blanks(line);
}

static Status take_row(void *context, char *line, size_t line_number, Error *err)
{
    RowReader *rows = context;
    if (rows->has_rows || rows->n_titles == MAX_TITLE_ROWS || !is_title(line)) {
        double values[MAX_TABLE_COLUMNS];
        rows->has_rows = true;
        const MarkedRows *marked = rows->marked;
        const char *rest = marked ? after_word(line, marked->word) : NULL;
        if (rest) {
            TRY(parse_row(values, rest, marked->names, marked->n_columns, err));
            return marked->visit(rows->table->context, values, err);
        }
        TRY(parse_row(values, line, rows->names, rows->n_columns, err));
        return rows->visit(rows->table->context, values, err);
    }
    if (reorders_columns(line, rows->names, rows->n_columns))
        return fail(err, STATUS_BAD_VALUE,
                    "the columns are in the wrong order: they must start with the %s and the %s",
                    rows->names[0], rows->names[1]);
    rows->n_titles++;
    log_line(rows->table->caller, LOG_INFO, "%s: line %zu is taken for a title: %.*s",
             rows->table->path, line_number, MAX_QUOTED_BYTES, line);
    return STATUS_OK;
}

Status text_table_read_two_forms(const TextTable *table, const char *const *names, size_t n_columns,
                                 RowVisitor *visit, const MarkedRows *marked, Error *err)
{
    assert(n_columns <= MAX_TABLE_COLUMNS && (!marked || marked->n_columns <= MAX_TABLE_COLUMNS));
    RowReader rows = {table, names, n_columns, .visit = visit, .marked = marked};
    const TextTable lines = {table->path, table->if_unreadable,        table->caller, &rows,
                             n_columns,   marked ? marked->word : NULL};
    TRY(text_table_read_lines(&lines, take_row, err));
    if (!rows.has_rows && rows.n_titles > 0)
        return fail(err, STATUS_BAD_VALUE, "%s: holds words, but no row of numbers", table->path);
    return STATUS_OK;
}

Status text_table_read_rows(const TextTable *table, const char *const *names, size_t n_columns,
                            RowVisitor *visit, Error *err)
{
    return text_table_read_two_forms(table, names, n_columns, visit, NULL, err);
}
