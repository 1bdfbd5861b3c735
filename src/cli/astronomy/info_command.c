#include "base/memory.h"
#include "cli/astronomy/describe.h"
#include "cli/astronomy/detail_printer.h"
#include "cli/command.h"
#include "formats/result_file.h"
#include "library/data_flags.h"
#include "search/checkpoint.h"
#include "search/staged_checkpoint.h"
#include "telescope/data_file.h"
#include "telescope/interference.h"

#include <ctype.h>
#include <stdlib.h>

enum { BLOCK_VALUES = 1 << 16, SAMPLE_DIGITS = 9, FREQUENCY_DIGITS = 12 };

typedef struct {
    ReaderOptions reader;
    bool json, join;
    uint32_t n_values, n_skipped;
    DetailPrinter printer;
    bool has_record; /* For the file in hand. */
} Job;

static const Flag flags[] = {
    {"json", 0, NULL, "print a JSON array, with an object for each file", SWITCH_AT(Job, json)},
    {"join", 0, NULL, "take the files as the pieces and bands of one observation",
     SWITCH_AT(Job, join)},
    {"values", 0, "N", "also print up to N samples, or ranges of an interference list",
     COUNT_AT(Job, n_values, 0, UINT32_MAX)},
    {"skip", 0, "N", "start those values after the first N",
     COUNT_AT(Job, n_skipped, 0, UINT32_MAX)},
    {0}};

static const FlagGroup groups[] = {
    {.flags = flags}, {READING_FLAGS(Job, reader)}, {ZAP_FORMAT_FLAGS(Job, reader)}, {0}};

static const Syntax syntax = {
    .usage = "info [FLAG]... FILE...",
    .about = "Shows what each file holds: raw WAPP, SIGPROC, PRESTO or PSRFITS data, a work unit, "
             "an interference list, a bank, a result or a checkpoint.",
    .groups = groups,
};

static void show(Job *job, const char *path, const DetailList *details)
{
    printer_start_record(&job->printer, path);
    printer_details(&job->printer, details);
    job->has_record = true;
}

/* ---- Each kind of file ---- */

static Status print_spectra(Job *job, Reader *reader, float *block, double *row, Error *err)
{
    const Observation *facts = reader_observation(reader);
    const size_t n_channels = facts->n_channels, block_samples = BLOCK_VALUES / n_channels;
    const uint64_t end = MIN((uint64_t)job->n_skipped + job->n_values, facts->n_samples);
    for (uint64_t first = job->n_skipped; first < end; first += block_samples) {
        const size_t count = (size_t)MIN(block_samples, end - first);
        TRY(reader_read(reader, first, count, block, err));
        for (size_t t = 0; t < count; t++) {
            for (size_t c = 0; c < n_channels; c++)
                row[c] = block[t * n_channels + c];
            printer_table_row(&job->printer, row, n_channels, SAMPLE_DIGITS);
        }
    }
    return STATUS_OK;
}

static Status show_samples(Job *job, Reader *reader, Error *err)
{
    _Static_assert((int)BLOCK_VALUES >= MAX_CHANNELS, "a block holds a spectrum");
    float *block = allocate(BLOCK_VALUES, sizeof *block, err);
    double *row = allocate(MAX_CHANNELS, sizeof *row, err);
    Status status = STATUS_NO_MEMORY;
    if (block && row) {
        printer_start_table(&job->printer, "values", "Samples, a line each, highest channel first");
        status = print_spectra(job, reader, block, row, err);
        printer_finish_table(&job->printer);
    }
    free(block);
    free(row);
    return status;
}

static Status show_observation(Job *job, const char *const *paths, size_t n_paths, Error *err)
{
    Reader *reader;
    TRY(reader_open(&reader, paths, n_paths, &job->reader, &console, err));
    DetailList details = {0};
    describe_observation(&details, reader);
    if (job->join)
        detail_number(&details, "files", "Files", (double)n_paths);
    show(job, paths[0], &details);
    printer_details(&job->printer, reader_details(reader));
    const Status status =
        job->n_values > 0 && reader_has_data(reader) ? show_samples(job, reader, err) : STATUS_OK;
    reader_close(reader);
    return status;
}

static Status show_zaps(Job *job, const char *path, ZapFormat format, Error *err)
{
    ZapList zaps;
    TRY(interference_read(&zaps, path, format, 0, &console, err));
    DetailList details = {0};
    describe_zaps(&details, &zaps, format);
    show(job, path, &details);
    if (job->n_values > 0) {
        printer_start_table(&job->printer, "values", "Ranges (Hz)");
        for (size_t i = job->n_skipped; i < zaps.count && i - job->n_skipped < job->n_values; i++) {
            const double hz[] = {zaps.ranges[i].low_hz, zaps.ranges[i].high_hz};
            printer_table_row(&job->printer, hz, COUNT_OF(hz), FREQUENCY_DIGITS);
        }
        printer_finish_table(&job->printer);
    }
    free(zaps.ranges);
    return STATUS_OK;
}

static Status show_summary(Job *job, const char *path,
                           Status (*describe)(DetailList *, const char *, Error *), Error *err)
{
    DetailList details = {0};
    TRY(describe(&details, path, err));
    show(job, path, &details);
    return STATUS_OK;
}

/* ---- Telling the kinds apart ---- */

static Status show_file(Job *job, const char *path, Error *err)
{
    Recognition seen;
    TRY(data_file_recognise(&seen, path, err));

    /* Content first, then names. */
    if (seen.ops && !seen.ops->is_known_by_name)
        return show_observation(job, &path, 1, err);
    if (checkpoint_recognise((const uint8_t *)seen.head, seen.head_bytes))
        return show_summary(job, path, describe_checkpoint, err);
    if (staged_checkpoint_recognise((const uint8_t *)seen.head, seen.head_bytes))
        return show_summary(job, path, describe_staged_checkpoint, err);
    if (result_recognise(path) || path_has_extension(path, ".cand"))
        return show_summary(job, path, describe_result, err);
    if (path_has_extension(path, ".bank"))
        return show_summary(job, path, describe_bank, err);
    const ZapFormat asked = job->reader.zap_format, named = interference_format_of(path);
    if (named != ZAP_BY_EXTENSION || (asked != ZAP_BY_EXTENSION && !seen.ops))
        return show_zaps(job, path, asked != ZAP_BY_EXTENSION ? asked : named, err);
    if (seen.ops)
        return show_observation(job, &path, 1, err);
    if (isdigit((unsigned char)seen.head[0]) &&
        show_summary(job, path, describe_bank, err) == STATUS_OK)
        return STATUS_OK;
    TRY(recognition_refuse_compressed(&seen, path, err));
    return fail(err, STATUS_UNKNOWN_INPUT,
                "%s: unknown format: %s. PRESTO series, work units, banks and interference lists "
                "go by their extension; see --zap-format",
                path, seen.head_bytes == 0 ? "the file is empty" : "it has no header that we know");
}

/* A failure is logged, and for scripts also kept in the file's record. Returns the exit code. */
static int show_record(Job *job, const char *const *paths, size_t n_paths)
{
    Error err;
    job->has_record = false;
    const Status status =
        job->join ? show_observation(job, paths, n_paths, &err) : show_file(job, paths[0], &err);
    if (status != STATUS_OK && job->json) {
        if (!job->has_record)
            show(job, paths[0], &(DetailList){0});
        printer_text(&job->printer, "error", "Error", err.text);
    }
    if (job->has_record)
        printer_finish_record(&job->printer);
    fflush(stdout); /* So that messages about the next file come after this record. */
    return command_finish(status, &err);
}

static int run(int argc, char **argv)
{
    Error err;
    Job job = {.reader.header_is_enough = true};
    CommandLine line;
    Status status = command_parse(&line, &job, &syntax, argc, argv, &err);
    if (status == STATUS_OK && line.n_operands == 0)
        status = fail(&err, STATUS_BAD_VALUE, "no file is named; see --help");
    if (status != STATUS_OK)
        return command_finish(status, &err);

    printer_start(&job.printer, job.json);
    const size_t per_record = job.join ? line.n_operands : 1;
    int first_failure = 0;
    for (size_t i = 0; i < line.n_operands; i += per_record) {
        const int exit_code = show_record(&job, line.operands + i, per_record);
        first_failure = first_failure != 0 ? first_failure : exit_code;
    }
    const int exit_code = command_finish(printer_finish(&job.printer, &err), &err);
    return first_failure != 0 ? first_failure : exit_code;
}

const Command info_command = {"info", "Show what data files, banks, results and checkpoints hold",
                              run, &syntax};
