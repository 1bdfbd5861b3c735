#include "formats/result_file.h"

#include "base/parse.h"
#include "base/text.h"
#include "model/eccentric.h"
#include "model/harmonic.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/text_stream.h"
#include "os/thread.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MAX_RESULT_BYTES = 1 << 16, MAX_NAME_BYTES = 255 };

static const char REVISION_LABEL[] = "% ERP git id: ";
static const char ELLIPSES_KEY[] = "ellipses";
static const char END_MARK[] = "%DONE%";

void result_facts_describe_search(ResultFacts *facts, const Geometry *geometry, size_t n_templates)
{
    facts->present = true;
    facts->duration_s = geometry->n_samples * geometry->sample_time_s;
    facts->padded_duration_s = geometry->padded_duration_s;
    facts->n_bins_searched = geometry->top > geometry->edge ? geometry->top - geometry->edge : 0;
    facts->n_templates = (uint32_t)n_templates;
}

void result_facts_set_site(ResultFacts *facts, const char *telescope, bool is_barycentred)
{
    snprintf(facts->site, sizeof facts->site, "%s", is_barycentred ? BARYCENTRE_SITE : telescope);
    for (char *at = facts->site; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == ';')
            *at = '_';
}

/* One of `real` and `count` is set. */
typedef struct {
    const char *key;
    double *real;
    uint32_t *count;
} Fact;

typedef struct {
    Fact each[8];
} FactTable;

static FactTable fact_table(ResultFacts *facts)
{
    return (FactTable){{
        {"dm", .real = &facts->dm_pc_cm3},
        {"duration_s", .real = &facts->duration_s},
        {"padded_duration_s", .real = &facts->padded_duration_s},
        {"start_mjd", .real = &facts->start_mjd},
        {"ra_hhmmss", .real = &facts->ra_hhmmss},
        {"dec_ddmmss", .real = &facts->dec_ddmmss},
        {"bins", .count = &facts->n_bins_searched},
        {"templates", .count = &facts->n_templates},
    }};
}

void row_format(char text[ROW_TEXT_BYTES], const Row *row)
{
    const Circle circle = circle_of(&row->orbit);
    PlainLocale locale = plain_locale_begin();
    snprintf(text, ROW_TEXT_BYTES, "%.12f %.12f %.12f %.12f %g %g %u", row->frequency_hz,
             circle.period_s, circle.radius_lt_s, circle.phase_rad, row->power, row->significance,
             row->n_harmonics);
    plain_locale_end(&locale);
}

uint32_t rows_digest(const RowList *rows)
{
    uLong crc = 0;
    for (size_t i = 0; i < rows->count; i++) {
        char text[ROW_TEXT_BYTES];
        row_format(text, &rows->rows[i]);
        crc = crc32_z(crc, (const Bytef *)text, strlen(text));
        crc = crc32_z(crc, (const Bytef *)"\n", 1);
    }
    return (uint32_t)crc;
}

/* No name can start a line of its own. */
static void write_name(FILE *stream, const char *before, const char *name, const char *after)
{
    name = name && *name ? name : "unknown";
    fputs(before, stream);
    for (size_t i = 0; name[i] && i < MAX_NAME_BYTES; i++)
        fputc((unsigned char)name[i] < ' ' ? '?' : name[i], stream);
    fputs(after, stream);
}

static void write_facts(FILE *stream, ResultFacts facts)
{
    const FactTable table = fact_table(&facts);
    for (size_t i = 0; i < COUNT_OF(table.each); i++) {
        const Fact *fact = &table.each[i];
        const double value = fact->real ? *fact->real : *fact->count;
        /* The bound keeps out what would be rounded up to infinity, too. */
        fprintf(stream, " %s=%.15g", fact->key, fabs(value) < DBL_MAX / 2 ? value : 0);
    }
    if (*facts.site)
        fprintf(stream, " site=%s", facts.site);
}

static bool is_eccentric(const RowList *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        if (rows->rows[i].orbit.kind == DELAY_ECCENTRIC)
            return true;
    return false;
}

static void write_ellipses(FILE *stream, const RowList *rows)
{
    PlainLocale locale = plain_locale_begin();
    fprintf(stream, " %s=", ELLIPSES_KEY);
    for (size_t i = 0; i < rows->count; i++) {
        const Ellipse ellipse = ellipse_of(&rows->rows[i].orbit);
        fprintf(stream, "%s%.9g:%.9g", i ? "," : "", ellipse.eccentricity, ellipse.periastron_rad);
    }
    plain_locale_end(&locale);
}

static void write_result(FILE *stream, const Result *result, const ResultOrigin *origin)
{
    const struct tm now = clock_calendar(time(NULL), false);
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S+00:00", &now);
    fprintf(stream, "%% User: %d", origin->user_id);
    write_name(stream, " (", origin->user_name, ")\n");
    fprintf(stream, "%% Host: %d", origin->host_id);
    write_name(stream, " (", origin->host_cross_project_id, ")\n");
    fprintf(stream, "%% Date: %s\n", date);
    write_name(stream, "% Exec: ", origin->program_name, "\n");
    write_name(stream, REVISION_LABEL, origin->revision, "");
    if (result->facts.present || is_eccentric(&result->rows))
        fputc(';', stream);
    if (result->facts.present)
        write_facts(stream, result->facts);
    if (is_eccentric(&result->rows))
        write_ellipses(stream, &result->rows);
    write_name(stream, "\n% BOINC rev.: ", origin->boinc_version, "\n\n");
    for (size_t i = 0; i < result->rows.count; i++) {
        char text[ROW_TEXT_BYTES];
        row_format(text, &result->rows.rows[i]);
        fprintf(stream, "%s\n", text);
    }
    fprintf(stream, "%s\n", END_MARK);
}

Status result_write(const char *path, const Result *result, const ResultOrigin *origin, Error *err)
{
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    file.is_expendable = origin->is_expendable;
    write_result(file.stream, result, origin);
    return atomic_file_commit(&file, err);
}

/* Unknown keys are passed over, so that later versions can add some. */
static Status parse_facts(ResultFacts *facts, const char **ellipses, char *words, Error *err)
{
    const FactTable table = fact_table(facts);
    char *rest;
    for (char *key = strtok_r(words, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(key, '=');
        if (!value)
            continue;
        *value++ = '\0';
        if (strcmp(key, "site") == 0)
            result_facts_set_site(facts, value, false);
        if (strcmp(key, ELLIPSES_KEY) == 0)
            *ellipses = value;
        for (const Fact *fact = table.each; fact < table.each + COUNT_OF(table.each); fact++) {
            if (strcmp(key, fact->key) != 0)
                continue;
            TRY(fact->real ? parse_real(fact->real, value, key, -DBL_MAX, DBL_MAX, err)
                           : parse_count(fact->count, value, key, 0, UINT32_MAX, err));
            facts->present = true;
        }
    }
    return STATUS_OK;
}

static Status parse_ellipses(RowList *rows, const char *text, Error *err)
{
    for (size_t i = 0; i < rows->count; i++) {
        double values[MAX_ORBIT_PARAMETERS];
        Template *orbit = &rows->rows[i].orbit;
        text = parse_colon_list(values + orbit_parameters(values, orbit), 2, text);
        if (!text || *text++ != (i + 1 < rows->count ? ',' : '\0'))
            return fail(err, STATUS_FILE,
                        "%s: does not give ECCENTRICITY:PERIASTRON for each of the %zu rows",
                        ELLIPSES_KEY, rows->count);
        *orbit = template_make(DELAY_ECCENTRIC, values);
        const char *fault = orbit_fault(orbit);
        if (fault)
            return fail(err, STATUS_FILE, "%s: row %zu: %s", ELLIPSES_KEY, i + 1, fault);
    }
    return STATUS_OK;
}

static Status parse_row(Row *row, char *line, Error *err)
{
    static const struct {
        const char *name;
        double low, high;
    } columns[] = {
        {"frequency", 0, FLT_MAX},
        {"period", -FLT_MAX, FLT_MAX},
        {"radius", -FLT_MAX, FLT_MAX},
        {"phase", -FLT_MAX, FLT_MAX},
        {"power", 0, 1e300},
        {"significance", 0, 1e300},
        {"harmonics", 1, MAX_HARMONICS},
    };
    double values[COUNT_OF(columns)];
    char *rest;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const char *word = strtok_r(i == 0 ? line : NULL, " \t", &rest);
        if (!word)
            return fail(err, STATUS_FILE, "the %s column is missing", columns[i].name);
        TRY(parse_real(&values[i], word, columns[i].name, columns[i].low, columns[i].high, err));
    }
    if (strtok_r(NULL, " \t", &rest))
        return fail(err, STATUS_FILE, "more than %zu columns", COUNT_OF(columns));
    *row = (Row){
        .frequency_hz = values[0],
        .orbit = template_make(DELAY_CIRCULAR, &values[1]),
        .power = values[4],
        .significance = values[5],
        .n_harmonics = (uint32_t)values[6],
    };
    if (row->n_harmonics != values[6] || (row->n_harmonics & (row->n_harmonics - 1)) != 0)
        return fail(err, STATUS_FILE, "harmonics: %g is not 1, 2, 4, 8 or 16", values[6]);
    return STATUS_OK;
}

static Status parse_line(Result *result, char lines[MAX_ROWS][ROW_TEXT_BYTES],
                         const char **ellipses, char *line, Error *err)
{
    if (strncmp(line, REVISION_LABEL, strlen(REVISION_LABEL)) == 0 && strchr(line, ';'))
        return parse_facts(&result->facts, ellipses, strchr(line, ';') + 1, err);
    if (*line == '%' || *line == '#')
        return STATUS_OK;
    RowList *rows = &result->rows;
    if (rows->count == MAX_ROWS)
        return fail(err, STATUS_FILE, "more than %d rows", MAX_ROWS);
    if (snprintf(lines[rows->count], ROW_TEXT_BYTES, "%s", line) >= ROW_TEXT_BYTES)
        return fail(err, STATUS_FILE, "too long for a row");
    return parse_row(&rows->rows[rows->count++], line, err);
}

static Status parse_result(Result *result, char lines[MAX_ROWS][ROW_TEXT_BYTES], Bytes file,
                           Error *err)
{
    char *text = (char *)file.data;
    if (strlen(text) != file.size)
        return fail(err, STATUS_FILE, "byte %zu is NUL, so the file is binary or UTF-16",
                    strlen(text));
    text = text_skip_order_mark(text);
    bool is_finished = false;
    const char *ellipses = NULL;
    for (size_t number = 1; *text; number++) {
        char *line = text_trim(text_take_line(&text));
        if (*line == '\0')
            continue;
        if (is_finished)
            return fail(err, STATUS_FILE, "line %zu: text after %s", number, END_MARK);
        is_finished = strcmp(line, END_MARK) == 0;
        if (parse_line(result, lines, &ellipses, line, err) != STATUS_OK)
            return fail(err, STATUS_FILE, "line %zu: %s", number, err->text);
    }
    if (!is_finished)
        return fail(err, STATUS_FILE, "incomplete: it does not end with %s", END_MARK);
    return ellipses ? parse_ellipses(&result->rows, ellipses, err) : STATUS_OK;
}

Status result_read_verbatim(Result *result, char lines[MAX_ROWS][ROW_TEXT_BYTES], const char *path,
                            Error *err)
{
    *result = (Result){0};
    Bytes file;
    TRY(file_read_all(&file, path, MAX_RESULT_BYTES, err));
    const Status status = parse_result(result, lines, file, err);
    free(file.data);
    return status == STATUS_OK ? STATUS_OK : fail(err, status, "%s: %s", path, err->text);
}

Status result_read(Result *result, const char *path, Error *err)
{
    char lines[MAX_ROWS][ROW_TEXT_BYTES];
    return result_read_verbatim(result, lines, path, err);
}

Status result_round(Result *result, Error *err)
{
    TextStream output;
    TRY(text_stream_open(&output, err));
    PlainLocale locale = plain_locale_begin();
    write_result(output.stream, result, &(ResultOrigin){0});
    plain_locale_end(&locale);
    TRY(text_stream_close(&output, err));
    char lines[MAX_ROWS][ROW_TEXT_BYTES];
    *result = (Result){0};
    const Status status =
        parse_result(result, lines, (Bytes){(uint8_t *)output.text, output.size}, err);
    free(output.text);
    return status;
}

bool result_recognise(const char *path)
{
    Bytes file;
    Error ignored;
    if (file_read_all(&file, path, MAX_RESULT_BYTES, &ignored) != STATUS_OK)
        return false;
    const char *text = (const char *)file.data;
    const bool has_mark = strstr(text, REVISION_LABEL) || strstr(text, END_MARK);
    free(file.data);
    return has_mark;
}
