#include "base/caller.h"
#include "base/memory.h"
#include "formats/workunit.h"
#include "library/data_flags.h"
#include "library/job.h"
#include "library/timing_flags.h"
#include "model/bank.h"
#include "os/file.h"
#include "os/folder.h"
#include "report/history_figure.h"
#include "sift/comb.h"
#include "sift/known.h"
#include "telescope/interference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ResultFacts facts;
    double f0_hz;
} GivenFacts;

typedef struct Operand {
    const char *path;
    GivenFacts given;
    struct Operand *next;
} Operand;

typedef struct {
    PeriastronJob *job;
    Operand *first, *last;
    GivenFacts given;
    const char *unused_fact; /* The name of a flag that no result has followed yet. */
    const char *csv_path, *members_path, *lines_path, *history_name;
    const char *history_csv_path, *history_svg_path;
    CatalogueOptions known;
    ReaderOptions reader;
    uint32_t max_shown;
} Options;

typedef struct {
    SiftInput *inputs;
    size_t count, capacity, n_skipped, n_without_facts;
    const Options *options;
    const GivenFacts *given;
    double fraction_done; /* Of the operands. */
    SourceList sources;
} Collection;

static Status note_input(PeriastronJob *job, Error *err)
{
    Options *options = job->options;
    Operand *operand = job_own(job, allocate(1, sizeof *operand, err), err);
    if (!operand)
        return STATUS_NO_MEMORY;
    options->given.facts.present |= options->unused_fact != NULL;
    options->unused_fact = NULL;
    *operand = (Operand){job->paths[job->n_paths - 1], .given = options->given};
    *(options->last ? &options->last->next : &options->first) = operand;
    options->last = operand;
    return STATUS_OK;
}

static Status take_workunit_facts(void *field, const char *path, Error *err)
{
    Options *options = field;
    ResultFacts *facts = &options->given.facts;
    WorkunitHeader header;
    TRY(claim_input(&options->job->claims, "a work unit", path, err));
    TRY(workunit_read_header(&header, path, &options->job->caller, err));
    facts->dm_pc_cm3 = header.dm_pc_cm3;
    facts->duration_s = header.n_samples * header.sample_time_us * 1e-6;
    facts->start_mjd = header.start_mjd;
    facts->ra_hhmmss = header.ra_hhmmss;
    facts->dec_ddmmss = header.dec_ddmmss;
    return STATUS_OK;
}

static const Flag flags[] = {
    {"output", 'o', "FILE", "write every source as CSV", TEXT_AT(Options, csv_path)},
    {"members", 0, "FILE", "write as CSV which source each row went to",
     TEXT_AT(Options, members_path)},
    {"top", 0, "N", "show this many sources (20)", COUNT_AT(Options, max_shown, 0, UINT32_MAX)},
    {"zaplist-file", 'l', "FILE", "flag sources at the frequencies of this interference list",
     TEXT_AT(Options, lines_path)},
    {"history", 0, "NAME",
     "show spin and acceleration against date, and write NAME.csv and NAME.svg",
     TEXT_AT(Options, history_name), .refuses_empty = true},
    {"site", 0, "SITE",
     "where the telescope is, for results that do not say: its name, X:Y:Z or "
     "LATITUDE:LONGITUDE:HEIGHT",
     PARSED_AT(Options, reader.site, parse_site)},
    {0}};

static const Flag fact_flags[] = {
    {"workunit", 0, "FILE", "take the DM, duration, time and position from this work unit",
     PARSED_BY(take_workunit_facts)},
    {"dm", 0, "DM", "in pc/cm^3 (unknown)", REAL_AT(Options, given.facts.dm_pc_cm3, 0, 1e5)},
    {"duration", 0, "SECONDS", "the length (a third of the padded duration, which the rows reveal)",
     REAL_AT(Options, given.facts.duration_s, 1e-6, 1e7)},
    {"f0", 'f', "HZ", "the highest spin frequency searched (400)",
     REAL_AT(Options, given.f0_hz, 1e-6, 1e6)},
    {"templates", 0, "N", "the bank's size (6662)",
     COUNT_AT(Options, given.facts.n_templates, 1, MAX_TEMPLATES)},
    {0}};

static const FlagGroup groups[] = {
    {.flags = flags},
    {ZAP_FORMAT_FLAGS(Options, reader)},
    {CATALOGUE_FLAGS(Options, known)},
    {"What was searched", fact_flags, LAST_GIVEN_AT(Options, unused_fact)},
    {0}};

const Syntax sift_syntax = {
    .usage = "sift [FLAG]... RESULT_OR_FOLDER...",
    .about = "Merges search results into one ranked list of distinct sources.",
    .groups = groups,
    .notes = "The original application's results do not say what was searched. These flags say it "
             "for the results that follow them, and may repeat.",
    .keeps_order = true,
};

/* Facts that come only after the results are meant for them all. */
static Status place_trailing_facts(Options *options, Error *err)
{
    if (options->last->given.facts.present)
        return fail(err, STATUS_BAD_VALUE,
                    "flags such as --dm must come before the results they describe");
    options->given.facts.present = true;
    for (Operand *operand = options->first; operand; operand = operand->next)
        operand->given = options->given;
    return STATUS_OK;
}

static Status settle_options(Options *options, Error *err)
{
    if (!options->first)
        return fail(err, STATUS_BAD_VALUE, "name at least one result or folder; see --help");
    if (options->history_name) {
        options->history_csv_path =
            job_own(options->job, format_text(err, "%s.csv", options->history_name), err);
        options->history_svg_path =
            job_own(options->job, format_text(err, "%s.svg", options->history_name), err);
        if (!options->history_csv_path || !options->history_svg_path)
            return STATUS_NO_MEMORY;
    }
    return options->unused_fact ? place_trailing_facts(options, err) : STATUS_OK;
}

static Status keep_result(Collection *collection, const Result *result, const char *path,
                          Error *err)
{
    PeriastronJob *job = collection->options->job;
    TRY(report_progress(&job->caller, "Reading results", collection->fraction_done, err));
    TRY(claim_input(&job->claims, "an input", path, err));
    if (collection->count == MAX_SIFTED_RESULTS)
        return fail(err, STATUS_BAD_VALUE, "more than %d results; sift them in parts",
                    MAX_SIFTED_RESULTS);
    SiftInput *inputs = grow_array(collection->inputs, &collection->capacity, collection->count + 1,
                                   sizeof *inputs, err);
    if (!inputs)
        return STATUS_NO_MEMORY;
    collection->inputs = inputs;
    SiftInput *input = &inputs[collection->count];
    *input = (SiftInput){format_text(err, "%s", path), *result};
    if (!input->name)
        return STATUS_NO_MEMORY;
    collection->count++;
    if (!result->facts.present) {
        input->result.facts = collection->given->facts;
        const double n_bins = collection->given->f0_hz / search_scope(&input->result).bin_hz;
        input->result.facts.n_bins_searched = (uint32_t)fmin(ceil(n_bins), UINT32_MAX);
        collection->n_without_facts += !input->result.facts.present;
    }
    const char *site = collection->options->reader.site;
    Site own;
    if (site && strcmp(result->facts.site, BARYCENTRE_SITE) != 0 &&
        !site_find(&own, result->facts.site))
        result_facts_set_site(&input->result.facts, site, false);
    return STATUS_OK;
}

/* A folder may hold notes and logs too, and one damaged result should not hold up the others. */
static Status collect_from_folder(void *context, const char *path, Error *err)
{
    Collection *collection = context;
    const Caller *caller = &collection->options->job->caller;
    if (folder_passes_over(path, caller))
        return STATUS_OK;
    Result result;
    const Status status = result_read(&result, path, err);
    if (status != STATUS_FILE)
        return status == STATUS_OK ? keep_result(collection, &result, path, err) : status;
    log_line(caller, LOG_WARN, "skipped, as it is not a whole result: %s", err->text);
    collection->n_skipped++;
    return STATUS_OK;
}

static Status collect(Collection *collection, Error *err)
{
    const Options *options = collection->options;
    const Caller *caller = &options->job->caller;
    size_t n_done = 0;
    for (const Operand *operand = options->first; operand; operand = operand->next) {
        const char *path = operand->path;
        collection->given = &operand->given;
        collection->fraction_done = (double)n_done++ / (double)options->job->n_paths;
        if (is_folder(path)) {
            TRY(folder_walk(path, collect_from_folder, collection, caller, err));
        } else {
            Result result;
            TRY(result_read(&result, path, err));
            TRY(keep_result(collection, &result, path, err));
        }
    }
    if (collection->count == 0)
        return fail(err, STATUS_FILE, "%s: holds no result", options->first->path);
    if (collection->n_without_facts > 0)
        log_line(caller, LOG_WARN,
                 "results that do not say what was searched: %zu. They are taken as production "
                 "tasks of one beam, at unknown DMs; --help shows how to say more",
                 collection->n_without_facts);
    return STATUS_OK;
}

static Status write_files(const Collection *collection, const Table *table, Error *err)
{
    const SourceList *list = &collection->sources;
    const Options *options = collection->options;
    AtomicFile file;
    if (options->csv_path) {
        TRY(atomic_file_open(&file, options->csv_path, err));
        table_write_csv(file.stream, table);
        TRY(atomic_file_commit(&file, err));
    }
    if (options->members_path) {
        TRY(atomic_file_open(&file, options->members_path, err));
        source_csv_write_members(file.stream, list, collection->inputs, collection->count);
        TRY(atomic_file_commit(&file, err));
    }
    if (!options->history_name)
        return STATUS_OK;
    TRY(atomic_file_open(&file, options->history_csv_path, err));
    source_csv_write_history(file.stream, list, collection->inputs);
    TRY(atomic_file_commit(&file, err));
    TRY(atomic_file_open(&file, options->history_svg_path, err));
    return atomic_file_finish(
        &file, history_figure_write(file.stream, list, collection->inputs, options->max_shown, err),
        err);
}

static Status write_summary(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const Collection *collection = subject;
    const Options *options = collection->options;
    const SourceList *list = &collection->sources;
    fprintf(
        stream,
        "Results: %zu. Files skipped: %zu. Beams: %zu. Trials: %.2g. Rows: %zu. Sources: %zu.\n",
        collection->count, collection->n_skipped, list->n_beams, list->n_sums, list->n_rows,
        list->count);
    source_table_write(stream, list, options->max_shown);
    if (options->history_name)
        source_history_write(stream, list, collection->inputs, options->max_shown);
    return STATUS_OK;
}

static Status sift_and_report(Collection *collection, ZapList *lines, Catalogue *catalogue,
                              Error *err)
{
    const Options *options = collection->options;
    PeriastronJob *job = options->job;
    FileClaims *claims = &job->claims;
    const Caller *caller = &job->caller;
    SourceList *list = &collection->sources;
    TRY(claim_output(claims, "the list of sources", options->csv_path, err));
    TRY(claim_output(claims, "the list of members", options->members_path, err));
    TRY(claim_output(claims, "the history", options->history_csv_path, err));
    TRY(claim_output(claims, "the history's figure", options->history_svg_path, err));
    TRY(claim_input(claims, "the catalogue", options->known.path, err));
    if (options->known.path)
        TRY(catalogue_read(catalogue, options->known.path, caller, err));
    if (options->lines_path) {
        TRY(claim_input(claims, "the zap list", options->lines_path, err));
        TRY(interference_read(lines, options->lines_path, options->reader.zap_format, 0, caller,
                              err));
    }
    TRY(collect(collection, err));
    TRY(sift(list, collection->inputs, collection->count, lines, err));
    const double radius_deg = options->known.field_radius_arcmin / 60;
    if (options->known.path)
        sources_name_known(list, collection->inputs, catalogue,
                           radius_deg > 0 ? radius_deg : USUAL_FIELD_RADIUS_DEG);
    if (options->csv_path || options->history_name || options->known.path)
        source_list_warn_of_lacks(list, options->known.path, caller);
    Table *table = job_add_table(job, "candidates");
    TRY(source_table_make(table, list, collection->inputs, err));
    TRY(write_files(collection, table, err));
    return job_add_text(job, "summary", write_summary, collection, err);
}

static Status run(PeriastronJob *job, Error *err)
{
    TRY(settle_options(job->options, err));
    Collection collection = {.options = job->options};
    ZapList lines = {0};
    Catalogue catalogue = {0};
    const Status status = sift_and_report(&collection, &lines, &catalogue, err);
    source_list_free(&collection.sources);
    catalogue_free(&catalogue);
    free(lines.ranges);
    for (size_t i = 0; i < collection.count; i++)
        free((char *)collection.inputs[i].name);
    free(collection.inputs);
    return status;
}

static void set_defaults(PeriastronJob *job)
{
    *(Options *)job->options = (Options){job, .given.facts.dm_pc_cm3 = NAN, .max_shown = 20};
}

const Task sift_task = {"sift", &sift_syntax, sizeof(Options),         set_defaults,
                        run,    note_input,   .takes_only_files = true};
