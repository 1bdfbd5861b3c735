#include "base/memory.h"
#include "base/parallel.h"
#include "base/parse.h"
#include "cli/command.h"
#include "dedisperse/trial_files.h"
#include "model/geometry.h"
#include "os/path.h"
#include "os/process.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char help[] =
    "Usage: periastron dedisperse FILE... --dm LOW:HIGH[:STEP] [FLAG]... -o FOLDER\n"
    "\n"
    "Makes a time series for each trial DM from raw WAPP, SIGPROC or PSRFITS data. Several files\n"
    "are pieces or bands of one observation.\n"
    "\n"
    "      --dm LOW:HIGH[:STEP]\n"
    "                          in pc/cm^3, or one DM; without a step, it follows the smearing\n"
    "  -o, --output FOLDER     where NAME_DM75.00.bin4 and the others go\n"
    "      --format KIND       bin4 or binary (work units of 4 or 8 bits), presto (.dat and\n"
    "                          .inf) or sigproc (.tim) (bin4)\n"
    "      --name NAME         how the files' names begin (as the first input's does)\n"
    "      --list              only print the trial DMs\n"
    "      --nthreads N        threads (all cores)\n"
    "  -h, --help              show this text\n";

static const char *const format_names[] = {[SERIES_BIN4] = "bin4",
                                           [SERIES_BINARY] = "binary",
                                           [SERIES_PRESTO] = "presto",
                                           [SERIES_SIGPROC] = "sigproc"};

typedef struct {
    const char *const *paths;
    size_t n_paths;
    DmRange range;
    TrialFiles files;
    ReaderOptions reading;
    CleanOptions cleaning;
    bool has_range, only_list, wants_help;
} Options;

enum { FLAG_DM = 256, FLAG_FORMAT, FLAG_NAME, FLAG_LIST, FLAG_THREADS };

static const struct option long_flags[] = {
    {"dm", required_argument, NULL, FLAG_DM},
    {"output", required_argument, NULL, 'o'},
    {"format", required_argument, NULL, FLAG_FORMAT},
    {"name", required_argument, NULL, FLAG_NAME},
    {"list", no_argument, NULL, FLAG_LIST},
    {"nthreads", required_argument, NULL, FLAG_THREADS},
    {"help", no_argument, NULL, 'h'},
    CLEAN_LONG_OPTIONS,
    READER_LONG_OPTIONS,
    {0},
};

static Status parse_format(SeriesFormat *format, const char *text, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(format_names); i++) {
        *format = (SeriesFormat)i;
        if (strcasecmp(text, format_names[i]) == 0 ||
            strcasecmp(text, series_format_extension(*format) + 1) == 0)
            return STATUS_OK;
    }
    return fail(err, STATUS_BAD_VALUE, "--format takes bin4, binary, presto or sigproc, not '%s'",
                text);
}

static Status parse_flag(Options *options, int flag, char **argv, Error *err)
{
    if (is_reader_flag(flag))
        return reader_flag_parse(&options->reading, flag, optarg, err);
    if (is_clean_flag(flag))
        return clean_flag_parse(&options->cleaning, flag, optarg, err);
    switch (flag) {
    case 'h':
        options->wants_help = true;
        return STATUS_OK;
    case 'o':
        options->files.folder = optarg;
        return STATUS_OK;
    case FLAG_DM:
        options->has_range = true;
        return dm_range_parse(&options->range, optarg, err);
    case FLAG_FORMAT:
        return parse_format(&options->files.format, optarg, err);
    case FLAG_NAME:
        options->files.name = optarg;
        if (!*optarg || strchr(optarg, '/'))
            return fail(err, STATUS_BAD_VALUE, "--name: '%s' cannot begin a file's name", optarg);
        return STATUS_OK;
    case FLAG_LIST:
        options->only_list = true;
        return STATUS_OK;
    case FLAG_THREADS:
        return parse_count(&console.n_threads, optarg, "--nthreads", 1, MAX_THREADS, err);
    default:
        return command_bad_option(flag, argv, err);
    }
}

static Status parse_options(Options *options, int argc, char **argv, Error *err)
{
    *options = (Options){0};
    for (int flag; (flag = getopt_long(argc, argv, ":ho:", long_flags, NULL)) != -1;)
        TRY(parse_flag(options, flag, argv, err));
    options->paths = (const char *const *)argv + optind;
    options->n_paths = (size_t)(argc - optind);
    if (options->wants_help)
        return STATUS_OK;
    if (options->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to dedisperse; see --help");
    if (!options->has_range)
        return fail(err, STATUS_BAD_VALUE, "give the trial DMs with --dm LOW:HIGH[:STEP]");
    if (!options->only_list && (!options->files.folder || !*options->files.folder))
        return fail(err, STATUS_BAD_VALUE, "name the folder to write to with -o FOLDER");
    return STATUS_OK;
}

/* The first file's name without its extension. A number there, as in Arecibo's names, tells scans
 * apart and stays; and one ALFA file holds two beams, so the name says which. */
static char *default_name(const char *path, const Observation *observation, Error *err)
{
    const char *name = path_base_name(path), *dot = strrchr(name, '.');
    const bool has_extension = dot && dot > name && isalpha((unsigned char)dot[1]);
    const int length = (int)(has_extension ? (size_t)(dot - name) : strlen(name));
    if (observation->format == FORMAT_WAPP && observation->beam >= 0)
        return format_text(err, "%.*s_b%d", length, name, observation->beam);
    return format_text(err, "%.*s", length, name);
}

/* A search of a work unit leaves out the lowest half box of bins. Many pulsars are slower than
 * this. */
static const double WORRYING_LOWEST_HZ = 5;

static void report(const Options *options, const DmPlan *plan, const Cleaner *cleaner,
                   const BrightestSample *brightest)
{
    const Observation *observation = cleaner_observation(cleaner);
    cleaner_log_masked(cleaner);
    printf("Wrote %zu series of %.6g s at %.6g us, DM %g to %g, to %s\n", plan->count,
           observation_duration_s(observation), observation->sample_time_s * 1e6, plan->dms[0],
           plan->dms[plan->count - 1], options->files.folder);
    printf("Brightest sample: %.1f sigma at DM %g, sample %" PRIu64 " (%.6g s)\n",
           brightest->sigmas, brightest->dm, brightest->sample,
           (double)brightest->sample * observation->sample_time_s);
    puts("`periastron survey FOLDER -o REPORT` searches them all");
    const double lowest_hz =
        DEFAULT_SEARCH_SETTINGS.box / 2.0 / observation_duration_s(observation);
    const SeriesFormat format = options->files.format;
    if ((format == SERIES_BIN4 || format == SERIES_BINARY) && lowest_hz > WORRYING_LOWEST_HZ)
        printf("A plain search of such short work units starts at %.3g Hz; -P and -B lower that\n",
               lowest_hz);
}

static Status write_trials(const Options *options, Reader *reader, const DmPlan *plan, Error *err)
{
    char *name = default_name(options->paths[0], reader_observation(reader), err);
    if (!name)
        return STATUS_NO_MEMORY;
    TrialFiles files = options->files;
    files.name = files.name ? files.name : name;
    process_catch_interrupts();
    Cleaner *cleaner;
    BrightestSample brightest;
    Status status = cleaner_open(&cleaner, reader, &options->cleaning, &console, err);
    if (status == STATUS_OK)
        status = trial_files_write(&files, cleaner, plan, &brightest, &console, err);
    console_clear_bar();
    if (status == STATUS_OK)
        report(options, plan, cleaner, &brightest);
    cleaner_close(cleaner);
    free(name);
    return status;
}

static Status dedisperse_files(const Options *options, Error *err)
{
    Reader *reader;
    TRY(reader_open(&reader, options->paths, options->n_paths, &options->reading, &console, err));
    DmPlan plan;
    Status status = dm_plan_make(&plan, &options->range, reader_observation(reader),
                                 options->cleaning.downsample, err);
    if (status == STATUS_BAD_VALUE)
        error_set(err, "%s: %s", options->paths[0], err->text);
    for (size_t i = 0; options->only_list && i < plan.count; i++)
        printf("%.10g\n", plan.dms[i]);
    if (status == STATUS_OK && !options->only_list)
        status = write_trials(options, reader, &plan, err);
    free(plan.dms);
    reader_close(reader);
    return status;
}

static int run(int argc, char **argv)
{
    Error err;
    Options options;
    Status status = parse_options(&options, argc, argv, &err);
    if (status == STATUS_OK && options.wants_help)
        printf("%s\nCleaning:\n%s\nReading:\n%s", help, clean_flags_help, reader_flags_help);
    else if (status == STATUS_OK)
        status = dedisperse_files(&options, &err);
    return command_finish(status, &err);
}

const Command dedisperse_command = {"dedisperse", "Turn telescope data into a series for each DM",
                                    run};
