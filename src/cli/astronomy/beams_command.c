#include "base/text.h"
#include "cli/astronomy/job_runner.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *const *names, *const *paths;
    size_t next, count;
} FileRows;

static const char *text_at(const PeriastronTable *table, const char *column, size_t row)
{
    return ((const char *const *)periastron_column(table, column, NULL, NULL))[row];
}

static double real_at(const PeriastronTable *table, const char *column, size_t row)
{
    return ((const double *)periastron_column(table, column, NULL, NULL))[row];
}

static json_int_t integer_at(const PeriastronTable *table, const char *column, size_t row)
{
    return ((const int64_t *)periastron_column(table, column, NULL, NULL))[row];
}

/* Each of these gives NULL if memory runs out, which json_pack() passes on. */
static json_t *json_of_text(const char *text)
{
    Error ignored;
    char *valid = *text ? text_repair(text, &ignored) : NULL;
    json_t *value = *text ? json_string(valid) : json_null();
    free(valid);
    return value;
}

static json_t *json_of_real(double number)
{
    return isnan(number) ? json_null() : json_real(number);
}

static json_t *append(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *take_files(FileRows *files, const char *name)
{
    json_t *array = json_array();
    for (; files->next < files->count && strcmp(files->names[files->next], name) == 0;
         files->next++)
        array = append(array, json_of_text(files->paths[files->next]));
    return array;
}

static json_t *json_of_beam(const PeriastronTable *list, size_t row, FileRows *files)
{
    const char *name = text_at(list, "name", row);
    const double beam = real_at(list, "beam", row);
    json_t *flags = integer_at(list, "needs_beam", row)
                        ? json_pack("[so]", "--beam", json_sprintf("%d", (int)beam))
                        : json_array();
    // clang-format off
    return json_pack("{ss so so so so so so so sI so}",
                     "name", name,
                     "files", take_files(files, name),
                     "flags", flags,
                     "source", json_of_text(text_at(list, "source", row)),
                     "beam", isnan(beam) ? json_null() : json_integer((json_int_t)beam),
                     "ra_deg", json_of_real(real_at(list, "ra_deg", row)),
                     "dec_deg", json_of_real(real_at(list, "dec_deg", row)),
                     "start_mjd", json_of_real(real_at(list, "start_mjd", row)),
                     "bytes", integer_at(list, "bytes", row),
                     "error", json_of_text(text_at(list, "error", row)));
    // clang-format on
}

static Status print_list(const PeriastronJob *job, Error *err)
{
    const PeriastronTable *list = periastron_table(job, "list");
    const PeriastronTable *table = periastron_table(job, "files");
    FileRows files = {periastron_column(table, "name", NULL, NULL),
                      periastron_column(table, "path", NULL, NULL),
                      .count = periastron_row_count(table)};
    json_t *beams = json_array();
    for (size_t row = 0; row < periastron_row_count(list); row++)
        beams = append(beams, json_of_beam(list, row, &files));
    json_t *whole = json_pack("{so so}", "beams", beams, "passed_over", take_files(&files, ""));
    char *text = json_dumps(whole, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(whole);
    if (!text)
        return fail(err, STATUS_NO_MEMORY, "out of memory while listing the beams");
    puts(text);
    free(text);
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    PeriastronJob *job = job_from_arguments(&beams_task, "", argc, argv);
    const char *if_stopped = job_prepare_survey(job);
    const PeriastronStatus status = periastron_run(job);
    if (!periastron_table(job, "list"))
        return job_print(job, status, if_stopped);
    console_clear_bar();
    Error err;
    const Status printed = print_list(job, &err);
    periastron_free(job);
    return command_finish(printed, &err);
}

const Command beams_command = {"beams", "Survey a folder of beams on all the GPUs, and merge them",
                               run, &beams_syntax};
