#include "base/memory.h"
#include "cli/command.h"
#include "dedisperse/trial_files.h"
#include "flags/engine_flags.h"
#include "library/data_flags.h"
#include "model/geometry.h"
#include "os/path.h"
#include "os/process.h"
#include "telescope/downsample.h"
#include "telescope/equipment.h"
#include "telescope/file_claims.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
    EngineOptions engine;
    uint32_t memory_limit_mib;
    bool has_range, only_list, barycentre;
} Options;

static Status parse_format(void *field, const char *text, Error *err)
{
    SeriesFormat *format = field;
    for (size_t i = 0; i < COUNT_OF(format_names); i++) {
        *format = (SeriesFormat)i;
        if (strcasecmp(text, format_names[i]) == 0 ||
            strcasecmp(text, series_format_extension(*format) + 1) == 0)
            return STATUS_OK;
    }
    return fail(err, STATUS_BAD_VALUE, "--format takes bin4, binary, presto or sigproc, not '%s'",
                text);
}

static Status parse_name(void *name, const char *text, Error *err)
{
    if (!*text || strchr(text, '/'))
        return fail(err, STATUS_BAD_VALUE, "--name: '%s' cannot begin a file's name", text);
    *(const char **)name = text;
    return STATUS_OK;
}

static const Flag flags[] = {
    {"dm", 0, "LOW:HIGH[:STEP]", "in pc/cm^3, or one DM; without a step, it follows the smearing",
     PARSED_AT(Options, range, parse_dm_range), GIVEN_AT(Options, has_range)},
    {"output", 'o', "FOLDER", "where NAME_DM75.00.bin4 and the others go",
     TEXT_AT(Options, files.folder)},
    {"format", 0, "KIND",
     "bin4 (default) or binary: work units of 4 or 8 bits; presto: .dat and .inf; sigproc: .tim",
     PARSED_AT(Options, files.format, parse_format)},
    {"name", 0, "NAME", "how the files' names begin (as the first input's does)",
     PARSED_AT(Options, files.name, parse_name)},
    {"barycentre", 0, NULL, "take out the Earth's motion; for presto and sigproc",
     SWITCH_AT(Options, barycentre)},
    {"memory-limit", 0, "MIB",
     "use no more of the host's memory for the channels and series than this (half of it)",
     COUNT_AT(Options, memory_limit_mib, 1, UINT32_MAX)},
    {"list", 0, NULL, "only print the trial DMs", SWITCH_AT(Options, only_list)},
    {0}};

static const FlagGroup groups[] = {{.flags = flags},
                                   {READING_FLAGS(Options, reading)},
                                   {MASKING_FLAGS(Options, cleaning)},
                                   {DOWNSAMPLING_FLAGS(Options, cleaning)},
                                   {THREAD_FLAGS},
                                   {ENGINE_FLAGS(Options, engine)},
                                   {0}};

static const Syntax syntax = {
    .usage = "dedisperse FILE... --dm LOW:HIGH[:STEP] [FLAG]... -o FOLDER",
    .about = "Makes a time series for each trial DM from raw WAPP, SIGPROC or PSRFITS data. "
             "Several files are pieces or bands of one observation.",
    .groups = groups,
};

static Status parse_options(Options *options, int argc, char **argv, Error *err)
{
    *options = (Options){.files.claims = &command_files, .engine = DEFAULT_ENGINE_OPTIONS};
    CommandLine line;
    TRY(command_parse(&line, options, &syntax, argc, argv, err));
    options->paths = line.operands;
    options->n_paths = line.n_operands;
    if (options->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to dedisperse; see --help");
    if (!options->has_range)
        return fail(err, STATUS_BAD_VALUE, "give the trial DMs with --dm LOW:HIGH[:STEP]");
    if (!options->only_list && (!options->files.folder || !*options->files.folder))
        return fail(err, STATUS_BAD_VALUE, "name the folder to write to with -o FOLDER");
    const SeriesFormat format = options->files.format;
    if (options->barycentre && !options->only_list && format != SERIES_PRESTO &&
        format != SERIES_SIGPROC)
        return fail(
            err, STATUS_BAD_VALUE,
            "a work unit cannot say that it is barycentred; add --format presto or sigproc");
    options->reading.clock = options->barycentre ? CLOCK_BARYCENTRIC : CLOCK_AS_RECORDED;
    engine_options_for_user(&options->engine);
    options->engine.activity = "Dedispersing";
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

static void report(const Options *options, const DmPlan *plan, const Observation *observation,
                   const BrightestSample *brightest)
{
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

static void warn_of_lost_telescope(const Options *options, const Observation *observation)
{
    const bool has_name = observation->telescope[0] && strcmp(observation->telescope, "Fake") != 0;
    if (options->files.format == SERIES_SIGPROC && has_name && !sigproc_telescope_id(observation))
        log_line(&console, LOG_WARN,
                 "SIGPROC has no number for the telescope %s; --format presto keeps its name",
                 observation->telescope);
    if (options->files.format == SERIES_PRESTO && !has_name && observation->unnamed_telescope_id)
        log_line(&console, LOG_WARN, "%s: telescope number %u has no known name; --site gives one",
                 options->paths[0], observation->unnamed_telescope_id);
}

static Status write_trials(const Options *options, Reader *reader, const DmPlan *plan, Error *err)
{
    Observation observation;
    TRY(observation_downsample(&observation, reader_observation(reader),
                               MAX(options->cleaning.downsample, 1), err));
    warn_of_lost_telescope(options, &observation);
    char *name = default_name(options->paths[0], reader_observation(reader), err);
    if (!name)
        return STATUS_NO_MEMORY;
    TrialFiles files = options->files;
    files.name = files.name ? files.name : name;
    process_catch_interrupts();
    BeamOptions beam = {options->cleaning,
                        .host_limit_bytes = (uint64_t)options->memory_limit_mib << 20,
                        .no_fallback = options->engine.no_fallback};
    BrightestSample brightest;
    Status status = searcher_open(&beam.searcher, &options->engine, &console, err);
    if (status == STATUS_OK)
        status = trial_files_write(&brightest, &files, reader, plan, &beam, &console, err);
    console_clear_bar();
    if (status == STATUS_OK)
        report(options, plan, &observation, &brightest);
    searcher_close(beam.searcher);
    free(name);
    return status;
}

static Status dedisperse_files(const Options *options, Error *err)
{
    TRY(claim_observation(&command_files, options->paths, options->n_paths, err));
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
    if (status == STATUS_OK)
        status = dedisperse_files(&options, &err);
    return command_finish(status, &err);
}

const Command dedisperse_command = {"dedisperse", "Turn telescope data into a series for each DM",
                                    run, &syntax};
