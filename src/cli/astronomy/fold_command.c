#include "base/memory.h"
#include "base/parallel.h"
#include "base/parse.h"
#include "cli/command.h"
#include "formats/bank_file.h"
#include "formats/result_file.h"
#include "model/dispersion.h"
#include "os/file.h"
#include "os/path.h"
#include "os/process.h"
#include "report/fold_facts.h"
#include "report/fold_figure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A typed frequency is often rounded, so the fold looks further than it does in a survey. */
static const double SPIN_REACH_TURNS = 8, DM_REACH_TURNS = 1;

static const char help[] =
    "Usage: periastron fold FILE... --frequency HZ [--orbit P:R:PHASE] [--dm DM] -o NAME\n"
    "       periastron fold FILE... --result FILE [--row N] [--dm DM] -o NAME\n"
    "\n"
    "Folds one observation at a candidate, and refines its spin, orbit and DM.\n"
    "Writes the plots to NAME.svg and an ephemeris to NAME.par.\n"
    "\n"
    "  -o, --output NAME         where to write\n"
    "      --frequency HZ        the spin frequency, to within 8 turns over the observation\n"
    "      --orbit PERIOD:RADIUS:PHASE\n"
    "                            in seconds, light-seconds and radians, as in a bank (none)\n"
    "      --dm DM               needed for a file with channels, unless the result gives it\n"
    "      --result FILE         take the candidate from a search's result\n"
    "      --row N               its row there (1)\n"
    "      --nthreads N          threads (all cores)\n"
    "      --no-mask             do not mask bad channels and bursts of interference\n"
    "      --ignore-mhz LOW:HIGH[,LOW:HIGH...]\n"
    "                            leave out the channels centred in these ranges\n"
    "  -h, --help                show this text\n";

typedef struct {
    const char *const *paths;
    size_t n_paths;
    const char *name, *result_path;
    uint32_t row; /* 0 if not given. */
    double frequency_hz;
    Template orbit;
    double dm;
    bool has_orbit, has_dm, dm_was_typed, wants_help;
    ReaderOptions reading;
    CleanOptions cleaning;
} Options;

enum { FLAG_FREQUENCY = 256, FLAG_ORBIT, FLAG_DM, FLAG_RESULT, FLAG_ROW, FLAG_THREADS };

static const struct option long_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"frequency", required_argument, NULL, FLAG_FREQUENCY},
    {"orbit", required_argument, NULL, FLAG_ORBIT},
    {"dm", required_argument, NULL, FLAG_DM},
    {"result", required_argument, NULL, FLAG_RESULT},
    {"row", required_argument, NULL, FLAG_ROW},
    {"nthreads", required_argument, NULL, FLAG_THREADS},
    {"no-mask", no_argument, NULL, CLEAN_FLAG_NO_MASK},
    {"ignore-mhz", required_argument, NULL, CLEAN_FLAG_IGNORE_MHZ},
    {"help", no_argument, NULL, 'h'},
    READER_LONG_OPTIONS,
    {0},
};

static Status parse_orbit(Template *orbit, const char *text, Error *err)
{
    int length = 0;
    if (sscanf(text, "%f:%f:%f%n", &orbit->period_s, &orbit->radius_lt_s, &orbit->phase_rad,
               &length) != 3 ||
        text[length] != '\0')
        return fail(err, STATUS_BAD_VALUE, "--orbit: '%s' is not PERIOD:RADIUS:PHASE", text);
    /* A survey's table gives 0:0:0 for no orbit. */
    const char *fault = orbit->radius_lt_s != 0 ? template_fault(orbit) : NULL;
    return fault ? fail(err, STATUS_BAD_VALUE, "--orbit: %s", fault) : STATUS_OK;
}

static Status parse_flag(Options *options, int flag, char **argv, Error *err)
{
    if (is_reader_flag(flag))
        return reader_flag_parse(&options->reading, flag, optarg, err);
    if (is_clean_flag(flag))
        return clean_flag_parse(&options->cleaning, flag, optarg, err);
    switch (flag) {
    case FLAG_FREQUENCY:
        return parse_real(&options->frequency_hz, optarg, "--frequency", 1e-6, 1e6, err);
    case FLAG_ORBIT:
        options->has_orbit = true;
        return parse_orbit(&options->orbit, optarg, err);
    case FLAG_DM:
        options->has_dm = options->dm_was_typed = true;
        return parse_real(&options->dm, optarg, "--dm", 0, MAX_DM, err);
    case FLAG_ROW:
        return parse_count(&options->row, optarg, "--row", 1, MAX_ROWS, err);
    case FLAG_THREADS:
        return parse_count(&console.n_threads, optarg, "--nthreads", 1, MAX_THREADS, err);
    case FLAG_RESULT:
    case 'o':
        *(flag == 'o' ? &options->name : &options->result_path) = optarg;
        return STATUS_OK;
    case 'h':
        options->wants_help = true;
        return STATUS_OK;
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
        return fail(err, STATUS_BAD_VALUE, "name the files to fold; see --help");
    if (!options->name || !*path_base_name(options->name))
        return fail(err, STATUS_BAD_VALUE, "give -o NAME, to write NAME.svg and NAME.par");
    if (options->result_path ? options->frequency_hz > 0 || options->has_orbit
                             : options->frequency_hz == 0 || options->row > 0)
        return fail(
            err, STATUS_BAD_VALUE,
            "give either --frequency, perhaps with --orbit, or --result, perhaps with --row");
    return STATUS_OK;
}

static Status take_from_result(Options *options, Error *err)
{
    Result result;
    TRY(result_read(&result, options->result_path, err));
    const uint32_t number = MAX(options->row, 1);
    if (number > result.rows.count)
        return fail(err, STATUS_BAD_VALUE, "%s: has %zu rows, so there is no row %u",
                    options->result_path, result.rows.count, number);
    options->frequency_hz = result.rows.rows[number - 1].frequency_hz;
    options->orbit = result.rows.rows[number - 1].orbit;
    if (!options->has_dm && result.facts.present) {
        options->dm = result.facts.dm_pc_cm3;
        options->has_dm = true;
    }
    return STATUS_OK;
}

static Status check_dm(const Options *options, const Observation *observation, Error *err)
{
    if (!observation->is_series && !options->has_dm)
        return fail(err, STATUS_BAD_VALUE, "%s: has %u channels, so it needs --dm DM",
                    options->paths[0], observation->n_channels);
    if (observation->is_series && options->dm_was_typed &&
        fabs(options->dm - observation->dm) > 0.01)
        return fail(err, STATUS_BAD_VALUE, "%s: a time series at DM %g; leave out --dm",
                    options->paths[0], observation->dm);
    return STATUS_OK;
}

static Status fold(FoldJob *job, const Options *options, Error *err)
{
    job->start = spin_model_from_template(options->frequency_hz, &options->orbit, options->dm);
    job->spin_turns = SPIN_REACH_TURNS;
    job->dm_turns = DM_REACH_TURNS;
    Reader *reader;
    TRY(reader_open(&reader, options->paths, options->n_paths, &options->reading, &console, err));
    Status status = check_dm(options, reader_observation(reader), err);
    if (status == STATUS_OK)
        status = fold_jobs(&job, 1, reader, &options->cleaning, &console, err);
    console_clear_bar();
    reader_close(reader);
    if (status == STATUS_OK && !job->is_folded)
        return fail(err, STATUS_BAD_VALUE, "%s: %s", options->paths[0], job->refusal.text);
    return status;
}

/* -o pulsar.par means the same as -o pulsar. */
static char *name_without_extension(const char *name, Error *err)
{
    const char *dot = strrchr(name, '.');
    const bool has_ours = dot && (strcasecmp(dot, ".par") == 0 || strcasecmp(dot, ".svg") == 0);
    return format_text(err, "%.*s", (int)(has_ours ? (size_t)(dot - name) : strlen(name)), name);
}

static Status fold_and_write(FoldJob *job, const char *name, Options *options, Error *err)
{
    if (options->result_path)
        TRY(take_from_result(options, err));
    /* A place that cannot be written should not cost the whole fold. */
    char *path = format_text(err, "%s.par", name);
    AtomicFile trial = {0};
    const Status status = path ? atomic_file_open(&trial, path, err) : STATUS_NO_MEMORY;
    atomic_file_discard(&trial);
    free(path);
    TRY(status);
    TRY(fold(job, options, err));
    TRY(fold_files_write(name, &(FoldFigure){.job = job}, err));
    Fact facts[MAX_FOLD_FACTS];
    for (size_t i = 0, count = fold_facts_list(facts, job); i < count; i++)
        printf("%-20s%s\n", facts[i].name, facts[i].value);
    printf("Wrote %s.svg and %s.par\n", name, name);
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    Error err;
    Options options;
    Status status = parse_options(&options, argc, argv, &err);
    if (status == STATUS_OK && options.wants_help) {
        printf("%s\nReading:\n%s", help, reader_flags_help);
    } else if (status == STATUS_OK) {
        FoldJob *job = allocate(1, sizeof *job, &err);
        char *name = name_without_extension(options.name, &err);
        status = job && name ? fold_and_write(job, name, &options, &err) : STATUS_NO_MEMORY;
        free(job);
        free(name);
    }
    return command_finish(status, &err);
}

const Command fold_command = {"fold", "Fold a candidate, plot it and write its ephemeris", run};
