#include "base/memory.h"
#include "check.h"
#include "formats/bank_file.h"
#include "formats/result_file.h"
#include "formats/text_table.h"
#include "formats/workunit.h"
#include "model/circular.h"
#include "os/file.h"
#include "os/process.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static const char *scratch_path(const char *extension)
{
    enum { PATH_BYTES = 128 };
    char *path = test_memory(PATH_BYTES, 1);
    snprintf(path, PATH_BYTES, "%s/periastron-formats-%ld%s", P_tmpdir, process_id(), extension);
    return path;
}

static void gzip_in_place(const char *path)
{
    Bytes plain;
    CHECK_OK(file_read_all(&plain, path, MAX_SAMPLES, &test_error));
    gzFile file = gzopen(path, "wb");
    CHECK(file && gzfwrite(plain.data, plain.size, 1, file) == 1 && gzclose(file) == Z_OK);
    free(plain.data);
}

static void check_workunit(unsigned bits, bool gzip, uint32_t n_samples)
{
    const char *path = scratch_path(bits == 4 ? ".bin4" : ".binary");
    const WorkunitHeader header = {
        .sample_time_us = 64, .scale = 3, .n_samples = n_samples, .observers = "nobody"};
    int8_t *values = test_memory(n_samples, 1);
    for (uint32_t i = 0; i < n_samples; i++)
        values[i] =
            (int8_t)(bits == 4 ? (int)(test_random() % 16) : (int)(test_random() % 256) - 128);
    CHECK_OK(workunit_write(path, &header, values, &test_error));
    if (gzip)
        gzip_in_place(path);
    if (bits == 4 && n_samples % 2 == 1)
        values[n_samples - 1] = 0;

    WorkunitHeader alone, read;
    Series series;
    CHECK_OK(workunit_read_header(&alone, path, &test_caller, &test_error));
    CHECK_OK(workunit_read(&read, &series, path, &test_caller, &test_error));
    CHECK_OK(file_remove(path, &test_error));
    CHECK(alone.n_samples == n_samples && strcmp(read.observers, "nobody") == 0);
    CHECK(series.n_samples == n_samples && series.sample_time_s == 64e-6);
    for (uint32_t i = 0; i < n_samples; i++)
        CHECK(series.samples[i] == (float)(values[i] / 3.0));
    free_large(series.samples);
}

TEST(formats_bring_back_a_workunit)
{
    static const uint32_t lengths[] = {1, 2, 65536, 131072, 300001};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        for (unsigned kind = 0; kind < 4; kind++)
            check_workunit(kind < 2 ? 4 : 8, kind % 2 == 1, lengths[i]);
}

TEST(formats_bring_back_a_bank_exactly)
{
    enum { COUNT = 10000 };
    Bank bank = {0};
    for (size_t i = 0; i < COUNT; i++) {
        const double period_s = exp(test_uniform(3, 20)), radius_lt_s = exp(test_uniform(-30, 1));
        const Template orbit = circular_template(period_s, radius_lt_s, test_gaussian());
        CHECK_OK(bank_add(&bank, &orbit, &test_error));
    }
    const char *path = scratch_path(".bank");
    Bank read;
    CHECK_OK(bank_write(path, &bank, &test_error));
    CHECK_OK(bank_read(&read, path, &test_caller, &test_error));
    CHECK_OK(file_remove(path, &test_error));
    CHECK(read.count == COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        const Template written = bank_template(&bank, i), back = bank_template(&read, i);
        CHECK(orbits_are_equal(&written, &back));
    }
    bank_free(&bank);
    bank_free(&read);
}

enum { N_LINES = 30000, LINE_BYTES = 5 };

static Status count_line(void *context, char *line, size_t line_number, Error *err)
{
    (void)err;
    size_t *count = context;
    CHECK(strcmp(line, "123") == 0 && line_number == ++*count);
    return STATUS_OK;
}

static Status refuse_last_line(void *context, char *line, size_t line_number, Error *err)
{
    (void)context, (void)line;
    return line_number < N_LINES ? STATUS_OK : fail(err, STATUS_BAD_VALUE, "the last");
}

TEST(formats_count_lines_wherever_the_buffer_ends)
{
    const char *path = scratch_path(".txt");
    char *text = test_memory(N_LINES + 2, LINE_BYTES);
    for (int indent = 0; indent < LINE_BYTES; indent++) {
        size_t size = (size_t)sprintf(text, "%*s", indent, "");
        for (size_t i = 0; i < N_LINES; i++)
            size += (size_t)sprintf(text + size, "123\r\n");
        CHECK_OK(file_write_atomically(path, text, size, &test_error));
        size_t count = 0;
        const TextTable table = {path, STATUS_FILE, &test_caller, .context = &count};
        CHECK_OK(text_table_read_lines(&table, count_line, &test_error));
        CHECK(count == N_LINES);
        CHECK(text_table_read_lines(&table, refuse_last_line, &test_error) == STATUS_BAD_VALUE);
        CHECK(strstr(test_error.text, "line 30000: the last"));
    }
    CHECK_OK(file_remove(path, &test_error));
}

TEST(formats_bring_back_a_result)
{
    Result result = {
        .facts = {true, 75.5, 274.5, 823.5, 57310.123456789, 60305.1, -1002.5, 7, .n_templates = 9},
        .rows = {.count = MAX_ROWS}};
    for (size_t i = 0; i < MAX_ROWS; i++)
        result.rows.rows[i] = (Row){
            test_uniform(1, 16000),
            circular_template((float)exp(test_uniform(0, 80)), (float)exp(test_uniform(-30, 1)),
                              -1),
            exp(test_uniform(0, 200)),
            test_uniform(0, 320),
            1U << i % 5,
        };
    const char *path = scratch_path(".cand");
    Result read;
    CHECK_OK(result_write(path, &result, &(ResultOrigin){.user_name = "\n%DONE%\n"}, &test_error));
    CHECK_OK(result_read(&read, path, &test_error));
    CHECK_OK(file_remove(path, &test_error));
    CHECK(read.rows.count == MAX_ROWS && rows_digest(&read.rows) == rows_digest(&result.rows));
    CHECK(read.facts.present && read.facts.start_mjd == result.facts.start_mjd);
    CHECK(read.facts.dec_ddmmss == -1002.5 && read.facts.n_templates == 9);
}

static bool writes_decimal_commas(void)
{
    char text[8];
    snprintf(text, sizeof text, "%.1f", 1.5);
    return strcmp(text, "1,5") == 0;
}

/* As a host program would run. test_locale.py names a locale with decimal commas. */
TEST(formats_ignore_the_hosts_locale)
{
    const Template orbit = circular_template(1000.5, 0.25, 1.5);
    Result result = {.facts = {.present = true, .dm_pc_cm3 = 2.5}, .rows.count = 1}, read;
    result.rows.rows[0] = (Row){
        .frequency_hz = 10.5, .orbit = orbit, .power = 30.5, .significance = 9.5, .n_harmonics = 2};
    const uint32_t digest = rows_digest(&result.rows);
    const char *name = getenv("PERIASTRON_COMMA_LOCALE"), *path = scratch_path(".txt");
    CHECK(!name || (setlocale(LC_ALL, name) && writes_decimal_commas()));

    CHECK_OK(result_write(path, &result, &(ResultOrigin){0}, &test_error));
    CHECK_OK(result_read(&read, path, &test_error));
    CHECK(read.facts.dm_pc_cm3 == 2.5 && rows_digest(&read.rows) == digest);

    Bank bank = {0};
    Bytes file;
    CHECK_OK(bank_add(&bank, &orbit, &test_error));
    CHECK_OK(bank_write(path, &bank, &test_error));
    CHECK_OK(file_read_all(&file, path, 100, &test_error));
    char *line = format_text(&test_error, "%g %g %g\n", 1000.5, 0.25, 1.5);
    CHECK(line && strcmp(line, "1000.5 0.25 1.5\n") == 0 && strcmp((char *)file.data, line) == 0);
    free(line);
    free(file.data);
    bank_free(&bank);

    /* However a file ends, the host has its locale back. */
    AtomicFile pieces;
    CHECK_OK(atomic_file_open(&pieces, path, &test_error));
    atomic_file_discard(&pieces);
    CHECK_OK(atomic_file_open(&pieces, path, &test_error));
    CHECK_OK(atomic_file_append(&pieces, "", 0, false, &test_error));
    CHECK(writes_decimal_commas() == (name != NULL));
    atomic_file_discard(&pieces);
    CHECK_OK(file_remove(path, &test_error));
}
