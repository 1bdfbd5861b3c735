#include "base/memory.h"
#include "dedisperse/trial_files.h"
#include "flags/engine_flags.h"
#include "library/data_flags.h"
#include "library/job.h"
#include "library/observation_results.h"
#include "model/geometry.h"
#include "os/path.h"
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

typedef struct {
    const Options *options;
    const Caller *caller;
    Reader *reader;
    DmPlan plan;
    Observation observation; /* After downsampling. */
    BrightestSample brightest;
    float *series; /* [trial][sample], unless they go to files. */
} Work;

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

const Syntax dedisperse_syntax = {
    .usage = "dedisperse FILE... --dm LOW:HIGH[:STEP] [FLAG]... -o FOLDER",
    .about = "Makes a time series for each trial DM from raw WAPP, SIGPROC or PSRFITS data. "
             "Several files are pieces or bands of one observation.",
    .groups = groups,
};

static Status settle_options(Options *options, Error *err)
{
    if (options->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to dedisperse; see --help");
    if (!options->has_range)
        return fail(err, STATUS_BAD_VALUE, "give the trial DMs with --dm LOW:HIGH[:STEP]");
    if (!options->only_list && options->files.folder && !*options->files.folder)
        return fail(err, STATUS_BAD_VALUE, "name the folder to write to with -o FOLDER");
    const SeriesFormat format = options->files.format;
    if (options->barycentre && !options->only_list && options->files.folder &&
        format != SERIES_PRESTO && format != SERIES_SIGPROC)
        return fail(
            err, STATUS_BAD_VALUE,
            "a work unit cannot say that it is barycentred; add --format presto or sigproc");
    options->reading.clock = options->barycentre ? CLOCK_BARYCENTRIC : CLOCK_AS_RECORDED;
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

static void write_outcome(FILE *stream, const Work *work)
{
    const Options *options = work->options;
    const DmPlan *plan = &work->plan;
    const Observation *observation = &work->observation;
    const BrightestSample *brightest = &work->brightest;
    fprintf(stream, "%s %zu series of %.6g s at %.6g us, DM %g to %g",
            work->series ? "Made" : "Wrote", plan->count, observation_duration_s(observation),
            observation->sample_time_s * 1e6, plan->dms[0], plan->dms[plan->count - 1]);
    if (work->series) {
        fputc('\n', stream);
        return;
    }
    fprintf(stream, ", to %s\n", options->files.folder);
    fprintf(stream, "Brightest sample: %.1f sigma at DM %g, sample %" PRIu64 " (%.6g s)\n",
            brightest->sigmas, brightest->dm, brightest->sample,
            (double)brightest->sample * observation->sample_time_s);
    fputs("`periastron survey FOLDER -o REPORT` searches them all\n", stream);
    const double lowest_hz =
        DEFAULT_SEARCH_SETTINGS.box / 2.0 / observation_duration_s(observation);
    const SeriesFormat format = options->files.format;
    if ((format == SERIES_BIN4 || format == SERIES_BINARY) && lowest_hz > WORRYING_LOWEST_HZ)
        fprintf(stream,
                "A plain search of such short work units starts at %.3g Hz; -P and -B lower that\n",
                lowest_hz);
}

static Status write_summary(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const Work *work = subject;
    for (size_t i = 0; work->options->only_list && i < work->plan.count; i++)
        fprintf(stream, "%.10g\n", work->plan.dms[i]);
    if (!work->options->only_list)
        write_outcome(stream, work);
    return STATUS_OK;
}

static void warn_of_lost_telescope(const Options *options, const Observation *observation,
                                   const Caller *caller)
{
    const bool has_name = observation->telescope[0] && strcmp(observation->telescope, "Fake") != 0;
    if (options->files.format == SERIES_SIGPROC && has_name && !sigproc_telescope_id(observation))
        log_line(caller, LOG_WARN,
                 "SIGPROC has no number for the telescope %s; --format presto keeps its name",
                 observation->telescope);
    if (options->files.format == SERIES_PRESTO && !has_name && observation->unnamed_telescope_id)
        log_line(caller, LOG_WARN, "%s: telescope number %u has no known name; --site gives one",
                 options->paths[0], observation->unnamed_telescope_id);
}

static Status write_trials(Work *work, const BeamOptions *beam, Error *err)
{
    const Options *options = work->options;
    char *name = default_name(options->paths[0], reader_observation(work->reader), err);
    if (!name)
        return STATUS_NO_MEMORY;
    TrialFiles files = options->files;
    files.name = files.name ? files.name : name;
    const Status status = trial_files_write(&work->brightest, &files, work->reader, &work->plan,
                                            beam, work->caller, err);
    free(name);
    return status;
}

static Status keep_block(void *context, const TrialBlock *block, Error *err)
{
    (void)err;
    const Work *work = context;
    memcpy(work->series + block->trial * work->observation.n_samples + block->first_sample,
           block->samples, block->count * sizeof(float));
    return STATUS_OK;
}

static Status make_trials(Work *work, Error *err)
{
    const Options *options = work->options;
    if (!work->series)
        warn_of_lost_telescope(options, &work->observation, work->caller);
    BeamOptions beam = {options->cleaning,
                        .host_limit_bytes = (uint64_t)options->memory_limit_mib << 20,
                        .has_limit_flag = true, .no_fallback = options->engine.no_fallback};
    TRY(searcher_open(&beam.searcher, &options->engine, work->caller, err));
    const Status status =
        work->series ? dedisperse(work->reader, &work->plan, DEDISPERSE_SUBBANDS, beam,
                                  &(TrialSink){work, .take = keep_block}, work->caller, err)
                     : write_trials(work, &beam, err);
    searcher_close(beam.searcher);
    return status;
}

static Status make_table(Table *table, Work *work, Error *err)
{
    const Options *options = work->options;
    const size_t n_trials = work->plan.count, n_samples = (size_t)work->observation.n_samples;
    const Column columns[] = {
        {DIGITS("dm", 10)}, {DIGITS("sample_time_s", 12)}, {FLOATS("samples", n_samples)}};
    const bool holds_series = !options->only_list && !options->files.folder;
    if (holds_series)
        TRY(check_floats_fit((double)n_trials * (double)n_samples, options->memory_limit_mib,
                             options->paths[0],
                             "take fewer DMs, give --output, or raise --memory-limit", err));
    TRY(table_make(table, columns, COUNT_OF(columns) - !holds_series, n_trials, err));
    double *dms = table->arrays[0], *sample_times_s = table->arrays[1];
    for (size_t i = 0; i < n_trials; i++) {
        dms[i] = work->plan.dms[i];
        sample_times_s[i] = work->observation.sample_time_s;
    }
    work->series = holds_series ? table->arrays[2] : NULL;
    return STATUS_OK;
}

static Status plan_and_dedisperse(PeriastronJob *job, Work *work, Error *err)
{
    const Options *options = work->options;
    TRY(claim_observation(&job->claims, options->paths, options->n_paths, err));
    TRY(reader_open(&work->reader, options->paths, options->n_paths, &options->reading,
                    work->caller, err));
    const Observation *observation = reader_observation(work->reader);
    const Status status =
        dm_plan_make(&work->plan, &options->range, observation, options->cleaning.downsample, err);
    if (status == STATUS_BAD_VALUE)
        error_set(err, "%s: %s", options->paths[0], err->text);
    TRY(status);
    TRY(observation_downsample(&work->observation, observation,
                               MAX(options->cleaning.downsample, 1), err));
    TRY(header_table_make(job_add_table(job, "header"), work->reader, err));
    TRY(make_table(job_add_table(job, "series"), work, err));
    if (!options->only_list)
        TRY(make_trials(work, err));
    return job_add_text(job, "summary", write_summary, work, err);
}

static Status run(PeriastronJob *job, Error *err)
{
    Options *options = job->options;
    options->paths = job->paths;
    options->n_paths = job->n_paths;
    job_lend_samples(job, &options->reading);
    engine_options_use_cache(&options->engine, job->cache_folder);
    TRY(settle_options(options, err));
    if (job->n_lent > 0 && !options->files.name)
        options->files.name = "array";
    Work work = {options, .caller = &job->caller};
    const Status status = plan_and_dedisperse(job, &work, err);
    free(work.plan.dms);
    reader_close(work.reader);
    return status;
}

static void set_defaults(PeriastronJob *job)
{
    Options *options = job->options;
    options->files.claims = &job->claims;
    options->engine = DEFAULT_ENGINE_OPTIONS;
    options->engine.activity = "Dedispersing";
}

const Task dedisperse_task = {"dedisperse", &dedisperse_syntax, sizeof(Options), set_defaults,
                              .run = run};
