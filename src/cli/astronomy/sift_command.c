#include "base/caller.h"
#include "base/memory.h"
#include "base/parse.h"
#include "cli/command.h"
#include "formats/workunit.h"
#include "model/bank.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/path.h"
#include "sift/comb.h"
#include "sift/sift.h"
#include "telescope/interference.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: periastron sift [FLAG]... RESULT_OR_FOLDER...\n"
    "\n"
    "Merges search results into one ranked list of distinct sources.\n"
    "\n"
    "  -o, --output FILE     write every source as CSV\n"
    "  --members FILE        write as CSV which source each row went to\n"
    "  --top N               show this many sources (20)\n"
    "  -l, --zaplist-file FILE\n"
    "                        flag sources at the frequencies of this interference list\n";

static const char help_facts[] =
    "  -h, --help            show this text\n"
    "\n"
    "The original application's results do not say what was searched. These flags say it for\n"
    "those that follow, and may repeat:\n"
    "  --workunit FILE       take the DM, duration, time and position from this work unit\n"
    "  --dm DM               in pc/cm^3 (unknown)\n"
    "  --duration SECONDS    (a third of the padded duration, which the rows reveal)\n"
    "  -f, --f0 HZ           the highest spin frequency searched (400)\n"
    "  --templates N         (6662)\n";

typedef struct {
    ResultFacts facts;
    double f0_hz;
} GivenFacts;

typedef struct {
    const char *path;
    GivenFacts given;
} Argument;

typedef struct {
    Argument *arguments;
    size_t n_arguments;
    GivenFacts given;
    bool has_unused_facts, wants_help;
    const char *csv_path, *members_path, *lines_path;
    ReaderOptions reader;
    uint32_t max_shown;
} Options;

typedef struct {
    SiftInput *inputs;
    size_t count, capacity, n_skipped, n_without_facts;
    const Options *options;
    const GivenFacts *given;
} Collection;

/* getopt_long gives FLAG_PATH for each word that is not a flag, which keeps their order. */
enum {
    FLAG_PATH = 1,
    FLAG_MEMBERS = 256,
    FLAG_TOP,
    FLAG_WORKUNIT,
    FLAG_DM,
    FLAG_DURATION,
    FLAG_TEMPLATES
};

static const struct option long_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"members", required_argument, NULL, FLAG_MEMBERS},
    {"top", required_argument, NULL, FLAG_TOP},
    {"zaplist-file", required_argument, NULL, 'l'},
    ZAP_FORMAT_LONG_OPTION,
    {"workunit", required_argument, NULL, FLAG_WORKUNIT},
    {"dm", required_argument, NULL, FLAG_DM},
    {"duration", required_argument, NULL, FLAG_DURATION},
    {"f0", required_argument, NULL, 'f'},
    {"templates", required_argument, NULL, FLAG_TEMPLATES},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static void add_argument(Options *options, const char *path)
{
    options->arguments[options->n_arguments++] = (Argument){path, options->given};
    options->has_unused_facts = false;
}

static Status take_workunit_facts(ResultFacts *facts, const char *path, Error *err)
{
    WorkunitHeader header;
    TRY(workunit_read_header(&header, path, &console, err));
    facts->dm_pc_cm3 = header.dm_pc_cm3;
    facts->duration_s = header.n_samples * header.sample_time_us * 1e-6;
    facts->start_mjd = header.start_mjd;
    facts->ra_hhmmss = header.ra_hhmmss;
    facts->dec_ddmmss = header.dec_ddmmss;
    return STATUS_OK;
}

static Status parse_fact(GivenFacts *given, int flag, char **argv, Error *err)
{
    given->facts.present = true;
    switch (flag) {
    case FLAG_WORKUNIT:
        return take_workunit_facts(&given->facts, optarg, err);
    case FLAG_DM:
        return parse_real(&given->facts.dm_pc_cm3, optarg, "--dm", 0, 1e5, err);
    case FLAG_DURATION:
        return parse_real(&given->facts.duration_s, optarg, "--duration", 1e-6, 1e7, err);
    case 'f':
        return parse_real(&given->f0_hz, optarg, "--f0", 1e-6, 1e6, err);
    case FLAG_TEMPLATES:
        return parse_count(&given->facts.n_templates, optarg, "--templates", 1, MAX_TEMPLATES, err);
    default:
        return command_bad_option(flag, argv, err);
    }
}

static Status parse_flag(Options *options, int flag, char **argv, Error *err)
{
    switch (flag) {
    case FLAG_PATH:
        add_argument(options, optarg);
        return STATUS_OK;
    case 'h':
        options->wants_help = true;
        return STATUS_OK;
    case 'o':
        options->csv_path = optarg;
        return STATUS_OK;
    case FLAG_MEMBERS:
        options->members_path = optarg;
        return STATUS_OK;
    case 'l':
        options->lines_path = optarg;
        return STATUS_OK;
    case FLAG_TOP:
        return parse_count(&options->max_shown, optarg, "--top", 0, UINT32_MAX, err);
    case READER_FLAG_ZAP_FORMAT:
        return reader_flag_parse(&options->reader, flag, optarg, err);
    default:
        options->has_unused_facts = true;
        return parse_fact(&options->given, flag, argv, err);
    }
}

/* Facts that come only after the results are meant for them all. */
static Status place_trailing_facts(Options *options, Error *err)
{
    if (options->arguments[options->n_arguments - 1].given.facts.present)
        return fail(err, STATUS_BAD_VALUE,
                    "flags such as --dm must come before the results they describe");
    for (size_t i = 0; i < options->n_arguments; i++)
        options->arguments[i].given = options->given;
    return STATUS_OK;
}

static Status parse_options(Options *options, int argc, char **argv, Error *err)
{
    *options = (Options){.given.facts.dm_pc_cm3 = NAN, .max_shown = 20};
    options->arguments = allocate((size_t)argc, sizeof *options->arguments, err);
    if (!options->arguments)
        return STATUS_NO_MEMORY;
    for (int flag; (flag = getopt_long(argc, argv, "-:ho:l:f:", long_flags, NULL)) != -1;)
        TRY(parse_flag(options, flag, argv, err));
    for (int i = optind; i < argc; i++)
        add_argument(options, argv[i]);
    if (options->wants_help)
        return STATUS_OK;
    if (options->n_arguments == 0)
        return fail(err, STATUS_BAD_VALUE, "name at least one result or folder; see --help");
    return options->has_unused_facts ? place_trailing_facts(options, err) : STATUS_OK;
}

static bool name_one_file(const char *first, const char *second)
{
    return first && second && is_same_file(path_identity(first), path_identity(second));
}

static Status refuse_overwriting(const Options *options, const char *path, Error *err)
{
    if (name_one_file(path, options->csv_path) || name_one_file(path, options->members_path))
        return fail(err, STATUS_BAD_VALUE, "%s is an input, and would be overwritten", path);
    return STATUS_OK;
}

static Status keep_result(Collection *collection, const Result *result, const char *path,
                          Error *err)
{
    TRY(refuse_overwriting(collection->options, path, err));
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
    return STATUS_OK;
}

/* A folder may hold notes and logs too, and one damaged result should not hold up the others. */
static Status collect_from_folder(void *context, const char *path, Error *err)
{
    Collection *collection = context;
    Result result;
    const Status status = result_read(&result, path, err);
    if (status != STATUS_FILE)
        return status == STATUS_OK ? keep_result(collection, &result, path, err) : status;
    log_line(&console, LOG_WARN, "skipped, as it is not a whole result: %s", err->text);
    collection->n_skipped++;
    return STATUS_OK;
}

static Status collect(Collection *collection, Error *err)
{
    const Options *options = collection->options;
    for (size_t i = 0; i < options->n_arguments; i++) {
        const char *path = options->arguments[i].path;
        collection->given = &options->arguments[i].given;
        if (is_folder(path)) {
            TRY(folder_walk(path, collect_from_folder, collection, &console, err));
        } else {
            Result result;
            TRY(result_read(&result, path, err));
            TRY(keep_result(collection, &result, path, err));
        }
    }
    if (collection->count == 0)
        return fail(err, STATUS_FILE, "%s: holds no result", options->arguments[0].path);
    if (collection->n_without_facts > 0)
        log_line(&console, LOG_WARN,
                 "results that do not say what was searched: %zu. They are taken as production "
                 "tasks of one beam, at unknown DMs; --help shows how to say more",
                 collection->n_without_facts);
    return STATUS_OK;
}

static Status write_files(const Collection *collection, const SourceList *list, Error *err)
{
    const Options *options = collection->options;
    AtomicFile file;
    if (options->csv_path) {
        TRY(atomic_file_open(&file, options->csv_path, err));
        source_csv_write_titles(file.stream);
        fputc('\n', file.stream);
        for (size_t i = 0; i < list->count; i++) {
            source_csv_write_fields(file.stream, list, i, collection->inputs);
            fputc('\n', file.stream);
        }
        TRY(atomic_file_commit(&file, err));
    }
    if (options->members_path) {
        TRY(atomic_file_open(&file, options->members_path, err));
        source_csv_write_members(file.stream, list, collection->inputs, collection->count);
        TRY(atomic_file_commit(&file, err));
    }
    return STATUS_OK;
}

static Status sift_and_report(Collection *collection, ZapList *lines, SourceList *list, Error *err)
{
    const Options *options = collection->options;
    if (name_one_file(options->csv_path, options->members_path))
        return fail(err, STATUS_BAD_VALUE, "-o and --members name the same file");
    if (options->lines_path) {
        TRY(refuse_overwriting(options, options->lines_path, err));
        TRY(interference_read(lines, options->lines_path, options->reader.zap_format, 0, &console,
                              err));
    }
    TRY(collect(collection, err));
    TRY(sift(list, collection->inputs, collection->count, lines, err));
    TRY(write_files(collection, list, err));
    printf("Results: %zu. Files skipped: %zu. Beams: %zu. Trials: %.2g. Rows: %zu. Sources: %zu.\n",
           collection->count, collection->n_skipped, list->n_beams, list->n_single_trials,
           list->n_rows, list->count);
    source_table_write(stdout, list, options->max_shown);
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    Error err;
    Options options;
    Collection collection = {.options = &options};
    ZapList lines = {0};
    SourceList list = {0};
    Status status = parse_options(&options, argc, argv, &err);
    if (status == STATUS_OK && options.wants_help)
        printf("%s%s%s", help, zap_format_help, help_facts);
    else if (status == STATUS_OK)
        status = sift_and_report(&collection, &lines, &list, &err);
    source_list_free(&list);
    free(lines.ranges);
    for (size_t i = 0; i < collection.count; i++)
        free((char *)collection.inputs[i].name);
    free(collection.inputs);
    free(options.arguments);
    return command_finish(status, &err);
}

const Command sift_command = {"sift", "Merge many results into a ranked list of sources", run};
