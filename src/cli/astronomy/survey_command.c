#include "base/memory.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/engine_flags.h"
#include "os/folder.h"
#include "os/process.h"
#include "report/survey_report.h"

#include <stdlib.h>

enum { MAX_FOLDS = 1000, MAX_PRINTED = 10 };

static const char help[] =
    "Usage: periastron survey FILE... [--dm LOW:HIGH] -o DIR [FLAG]...\n"
    "\n"
    "Finds pulsars, with or without an orbit: masks, dedisperses, searches, sifts and folds.\n"
    "Writes DIR/index.html and DIR/candidates.csv. Run it again to resume.\n"
    "Files with channels are the pieces of one observation, and need --dm. Time series and work\n"
    "units are searched one by one, each at its own DM, and sifted together. A folder stands for\n"
    "the files in it.\n"
    "\n"
    "  -o, --output DIR             the folder to write\n"
    "      --dm LOW:HIGH[:STEP]     trial DMs; the step follows the smearing unless given\n"
    "  -f, --f0 HZ                  the highest spin frequency (1000)\n"
    "  -P, --padding FACTOR         the least padded length over the series' own, 1 to 10 (2)\n"
    "  -t, --template-bank-file FILE  trial orbits (default: built for the observation)\n"
    "      --no-orbits              search for isolated pulsars only\n"
    "  -l, --zaplist-file FILE      known interference, to remove and to flag\n"
    "      --fold N                 fold the best N (default: the significant ones, 8 to 64)\n"
    "      --scratch-limit MIB      disk space for dedispersed series (4096)\n"
    "      --overwrite              start again, whatever survey the folder holds\n"
    "  -h, --help                   show this text\n";

enum { FLAG_DM = 256, FLAG_NO_ORBITS, FLAG_FOLD, FLAG_SCRATCH_LIMIT, FLAG_OVERWRITE };

static const struct option long_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"dm", required_argument, NULL, FLAG_DM},
    {"f0", required_argument, NULL, 'f'},
    {"padding", required_argument, NULL, 'P'},
    {"template-bank-file", required_argument, NULL, 't'},
    {"no-orbits", no_argument, NULL, FLAG_NO_ORBITS},
    {"zaplist-file", required_argument, NULL, 'l'},
    {"fold", required_argument, NULL, FLAG_FOLD},
    {"scratch-limit", required_argument, NULL, FLAG_SCRATCH_LIMIT},
    {"overwrite", no_argument, NULL, FLAG_OVERWRITE},
    {"help", no_argument, NULL, 'h'},
    ENGINE_LONG_FLAGS,
    CLEAN_LONG_OPTIONS,
    READER_LONG_OPTIONS,
    ZAP_FORMAT_LONG_OPTION,
    {0},
};

static void print_help(void)
{
    printf("%s\nReading:\n%s%s\nCleaning:\n%s\nComputing:\n", help, reader_flags_help,
           zap_format_help, clean_flags_help);
    engine_flags_print_help(stdout);
}

static Status parse_flag(SurveyOptions *options, int flag, char **argv, Error *err)
{
    if (is_engine_flag(flag))
        return engine_flag_parse(&options->engine, flag, optarg, err);
    if (is_reader_flag(flag))
        return reader_flag_parse(&options->reading, flag, optarg, err);
    if (is_clean_flag(flag))
        return clean_flag_parse(&options->cleaning, flag, optarg, err);
    switch (flag) {
    case 'o':
        options->folder = optarg;
        return STATUS_OK;
    case FLAG_DM:
        options->has_dms = true;
        return dm_range_parse(&options->dms, optarg, err);
    case 'f':
        return parse_real(&options->f0_hz, optarg, "--f0", 1e-3, 16000, err);
    case 'P':
        return parse_real(&options->padding, optarg, "--padding", 1, 10, err);
    case 't':
        options->bank_path = optarg;
        return STATUS_OK;
    case FLAG_NO_ORBITS:
        options->no_orbits = true;
        return STATUS_OK;
    case 'l':
        options->zap_path = optarg;
        return STATUS_OK;
    case FLAG_FOLD:
        options->has_fold_count = true;
        return parse_count(&options->n_folds, optarg, "--fold", 0, MAX_FOLDS, err);
    case FLAG_SCRATCH_LIMIT:
        return parse_count(&options->scratch_limit_mib, optarg, "--scratch-limit", 1, UINT32_MAX,
                           err);
    case FLAG_OVERWRITE:
        options->overwrite = true;
        return STATUS_OK;
    default:
        return command_bad_option(flag, argv, err);
    }
}

static Status parse_options(SurveyOptions *options, bool *wants_help, int argc, char **argv,
                            Error *err)
{
    const char *letters = ":ho:f:P:t:l:" ENGINE_SHORT_FLAGS;
    for (int flag; (flag = getopt_long(argc, argv, letters, long_flags, NULL)) != -1;) {
        if ((*wants_help = flag == 'h'))
            return STATUS_OK;
        TRY(parse_flag(options, flag, argv, err));
    }
    options->paths = (const char *const *)argv + optind;
    options->n_paths = (size_t)(argc - optind);
    if (options->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to survey; see --help");
    if (!options->folder || !*options->folder)
        return fail(err, STATUS_BAD_VALUE, "name the folder to write with -o DIR");
    if (options->bank_path && options->no_orbits)
        return fail(err, STATUS_BAD_VALUE, "give either -t FILE or --no-orbits, not both");
    engine_options_for_user(&options->engine);
    return STATUS_OK;
}

static void print_candidate(const Survey *survey, size_t index)
{
    const Source *source = &survey->sources.sources[index];
    const SourceValues values = survey_best_values(survey, index);
    const FoldJob *fold = survey_fold_of(survey, index);
    char flags[SOURCE_FLAGS_BYTES], strength[32] = "-", orbit[32] = "-";
    source_flags_format(flags, source->flags);
    if (fold)
        snprintf(strength, sizeof strength, "%.1f", fold->fit.signal_to_noise);
    if (values.orbit_radius_lt_s != 0)
        snprintf(orbit, sizeof orbit, "%.1f", values.orbit_period_s / 60);
    printf("%4zu %15.5f %9.2f %13.1f %7s %12s%s%s\n", index + 1, values.frequency_hz,
           values.dm_pc_cm3, source->significance, strength, orbit, *flags ? "  " : "", flags);
}

static void print_summary(const Survey *survey)
{
    size_t n_significant = 0;
    for (size_t i = 0; i < survey->sources.count; i++) {
        if (survey->sources.sources[i].significance < SIGNIFICANT)
            continue;
        if (n_significant == 0)
            puts("rank  frequency (Hz)        DM  significance     S/N  orbit (min)  flags");
        if (n_significant++ < MAX_PRINTED)
            print_candidate(survey, i);
    }
    printf("Significant: %zu of %zu candidates. The report is %s\n", n_significant,
           survey->sources.count, survey->folder.page_path);
}

static Status run_survey(const SurveyOptions *options, Error *err)
{
    Survey survey;
    process_catch_interrupts();
    console_log_progress();
    Status status = survey_run(&survey, options, &console, err);
    console_clear_bar();
    if (status == STATUS_OK)
        status = survey_report_write(&survey, err);
    if (status == STATUS_OK)
        print_summary(&survey);
    if (status == STATUS_STOPPED)
        error_set(err, "Stopped. Run the same command again to resume%s",
                  options->overwrite ? ", without --overwrite" : "");
    survey_free(&survey);
    return status;
}

/* The inputs, with each folder replaced by its files. */
typedef struct {
    char **paths;
    size_t count, capacity;
} PathList;

static Status add_path(void *context, const char *path, Error *err)
{
    PathList *list = context;
    char **paths = grow_array(list->paths, &list->capacity, list->count + 1, sizeof *paths, err);
    if (!paths)
        return STATUS_NO_MEMORY;
    list->paths = paths;
    paths[list->count] = format_text(err, "%s", path);
    return paths[list->count++] ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status expand_folders(PathList *list, SurveyOptions *options, Error *err)
{
    for (size_t i = 0; i < options->n_paths; i++) {
        const char *path = options->paths[i];
        const size_t count_before = list->count;
        TRY(is_folder(path) ? folder_walk(path, add_path, list, &console, err)
                            : add_path(list, path, err));
        if (list->count == count_before)
            return fail(err, STATUS_FILE, "%s: the folder holds no file", path);
    }
    options->paths = (const char *const *)list->paths;
    options->n_paths = list->count;
    return STATUS_OK;
}

static Status survey_paths(SurveyOptions *options, Error *err)
{
    PathList list = {0};
    Status status = expand_folders(&list, options, err);
    if (status == STATUS_OK)
        status = run_survey(options, err);
    for (size_t i = 0; i < list.count; i++)
        free(list.paths[i]);
    free(list.paths);
    return status;
}

static int run(int argc, char **argv)
{
    Error err;
    SurveyOptions options = {.f0_hz = 1000,
                             .padding = 2,
                             .scratch_limit_mib = 4096,
                             .engine = DEFAULT_ENGINE_OPTIONS,
                             .version = program_version,
                             .revision = program_revision};
    bool wants_help = false;
    Status status = parse_options(&options, &wants_help, argc, argv, &err);
    if (wants_help)
        print_help();
    else if (status == STATUS_OK)
        status = survey_paths(&options, &err);
    return command_finish(status, &err);
}

const Command survey_command = {"survey", "Go from an observation to a report of folded candidates",
                                run};
