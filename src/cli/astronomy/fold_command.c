#include "base/memory.h"
#include "cli/command.h"
#include "flags/engine_flags.h"
#include "fold/ephemeris.h"
#include "formats/result_file.h"
#include "library/data_flags.h"
#include "library/orbit_flag.h"
#include "library/timing_flags.h"
#include "model/dispersion.h"
#include "os/file.h"
#include "os/path.h"
#include "report/fold_facts.h"
#include "report/fold_files.h"
#include "telescope/file_claims.h"
#include "timing/par_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A typed frequency is often rounded, so the fold looks further than it does in a survey. */
static const double SPIN_REACH_TURNS = 8, DM_REACH_TURNS = 1;

typedef struct {
    const char *const *paths;
    size_t n_paths;
    const char *name, *result_path, *par_path, *shape_path;
    uint32_t row; /* 0 if not given. */
    double frequency_hz;
    Template orbit;
    double dm;
    bool has_orbit, has_dm, dm_was_typed;
    ReaderOptions reading;
    CleanOptions cleaning;
    FoldProducts products;
} Options;

typedef struct {
    FoldJob job;
    FoldParts parts;
    TimingModel model;
    Predictor predictor;
    PulseShape shape;
} Work;

static Status parse_orbit(void *field, const char *text, Error *err)
{
    Template *orbit = field;
    DelayKind kind;
    double values[MAX_ORBIT_PARAMETERS];
    TRY(parse_orbit_flag(&kind, values, text, err));
    *orbit = template_make(kind, values);
    /* A survey's table gives 0:0:0 for no orbit. */
    const char *fault = orbit_moves(orbit) ? orbit_fault(orbit) : NULL;
    return fault ? fail(err, STATUS_BAD_VALUE, "--orbit: %s", fault) : STATUS_OK;
}

static const Flag flags[] = {
    {"output", 'o', "NAME", "where to write", TEXT_AT(Options, name)},
    {"frequency", 0, "HZ", "the spin frequency, to within 8 turns over the observation",
     REAL_AT(Options, frequency_hz, 1e-6, 1e6)},
    {"orbit", 0, "PERIOD:RADIUS:PHASE", ORBIT_FLAG_HELP, PARSED_AT(Options, orbit, parse_orbit),
     GIVEN_AT(Options, has_orbit)},
    {"dm", 0, "DM", "needed for a file with channels, unless the result gives it",
     REAL_AT(Options, dm, 0, MAX_DM), GIVEN_AT(Options, dm_was_typed)},
    {"result", 0, "FILE", "take the candidate from a search's result",
     TEXT_AT(Options, result_path)},
    {"row", 0, "N", "its row there (1)", COUNT_AT(Options, row, 1, MAX_ROWS)},
    {"par", 0, "FILE", "fold at this ephemeris of a timing program, and refine nothing",
     TEXT_AT(Options, par_path), .refuses_empty = true},
    {0}};

static const Flag shape_flags[] = {
    {"profile", 0, "FILE",
     "the pulse's shape, against which arrivals are timed (a fitted Gaussian)",
     TEXT_AT(Options, shape_path), .refuses_empty = true},
    {0}};

static const FlagGroup groups[] = {{.flags = flags},
                                   {PRODUCT_FLAGS(Options, products)},
                                   {.flags = shape_flags},
                                   {READING_FLAGS(Options, reading)},
                                   {MASKING_FLAGS(Options, cleaning)},
                                   {THREAD_FLAGS},
                                   {0}};

static const Syntax syntax = {
    .usage = "fold FILE... --frequency HZ [--orbit P:R:PHASE] [--dm DM] -o NAME\n"
             "fold FILE... --result FILE [--row N] [--dm DM] -o NAME\n"
             "fold FILE... --par FILE -o NAME",
    .about = "Folds one observation at a candidate, and refines its spin, orbit and DM.\n"
             "Writes the plots to NAME.svg and ephemerides to NAME.par and NAME.bary.par.",
    .groups = groups,
};

static Status parse_options(Options *options, int argc, char **argv, Error *err)
{
    *options = (Options){0};
    CommandLine line;
    TRY(command_parse(&line, options, &syntax, argc, argv, err));
    options->paths = line.operands;
    options->n_paths = line.n_operands;
    options->has_dm = options->dm_was_typed;
    if (options->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to fold; see --help");
    if (!options->name || !*path_base_name(options->name))
        return fail(err, STATUS_BAD_VALUE, "give -o NAME, to write NAME.svg and NAME.par");
    if (options->shape_path && options->products.n_times == 0)
        return fail(err, STATUS_BAD_VALUE, "--profile is for arrival times; add --toas TIMES");
    if (options->par_path && (options->result_path || options->row > 0 ||
                              options->frequency_hz > 0 || options->has_orbit))
        return fail(err, STATUS_BAD_VALUE,
                    "--par takes the place of --frequency, --orbit and --result");
    /* An ephemeris knows the Earth's motion itself. */
    options->reading.clock = options->par_path ? CLOCK_AS_RECORDED : CLOCK_STEADY;
    if (options->par_path)
        return STATUS_OK;
    if (options->result_path ? options->frequency_hz > 0 || options->has_orbit
                             : options->frequency_hz == 0 || options->row > 0)
        return fail(err, STATUS_BAD_VALUE,
                    "give either --frequency, perhaps with --orbit, or --result, perhaps with "
                    "--row, or --par");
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

static Status take_ephemeris(Work *work, Options *options, Error *err)
{
    TRY(par_file_read(&work->model, options->par_path, &console, err));
    if (options->dm_was_typed) {
        memset(work->model.dm, 0, sizeof work->model.dm);
        work->model.dm[0] = options->dm;
    }
    options->has_dm |= work->model.has_dm;
    return STATUS_OK;
}

static Status follow_ephemeris(Work *work, const Options *options, const Observation *observation,
                               Error *err)
{
    if (observation->is_series && !options->has_dm)
        work->model.dm[0] = observation->dm;
    const Status status =
        fold_job_follow(&work->job, &work->predictor, &work->model, observation, &console, err);
    return status == STATUS_BAD_VALUE ? fail(err, status, "%s: %s", options->paths[0], err->text)
                                      : status;
}

static Status fold(Work *work, const Options *options, Error *err)
{
    FoldJob *job = &work->job;
    job->parts = fold_products_need_parts(&options->products) ? &work->parts : NULL;
    job->start = spin_model_from_template(options->frequency_hz, &options->orbit, options->dm);
    job->spin_turns = SPIN_REACH_TURNS;
    job->dm_turns = DM_REACH_TURNS;
    Reader *reader;
    TRY(reader_open(&reader, options->paths, options->n_paths, &options->reading, &console, err));
    Status status = check_dm(options, reader_observation(reader), err);
    if (status == STATUS_OK && options->par_path)
        status = follow_ephemeris(work, options, reader_observation(reader), err);
    if (status == STATUS_OK)
        status = fold_files(&job, 1, reader, (BeamOptions){options->cleaning, .is_streamed = true},
                            &console, err);
    console_clear_bar();
    reader_close(reader);
    if (status == STATUS_OK && !job->is_folded)
        return fail(err, STATUS_BAD_VALUE, "%s: %s", options->paths[0], job->refusal.text);
    return status;
}

/* -o pulsar.par means the same as -o pulsar. */
static char *name_without_extension(const char *name, Error *err)
{
    const bool has_ours = path_has_extension(name, ".par") || path_has_extension(name, ".svg");
    return format_text(err, "%.*s", (int)(strlen(name) - (has_ours ? strlen(".par") : 0)), name);
}

static Status claim_named(const char *name, const char *extension, Error *err)
{
    char *path = format_text(err, "%s%s", name, extension);
    Status status = path ? claim_output(&command_files, "an output", path, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = file_check_writable(path, err);
    free(path);
    return status;
}

static void print_outcome(const FoldJob *job, const char *name, const Options *options)
{
    BarycentricFrame frame;
    char text[LACKS_TEXT_BYTES];
    const unsigned lacks =
        options->par_path ? 0 : barycentric_frame_make(&frame, &job->observation);
    if (lacks)
        log_line(&console, LOG_WARN, "Nothing is barycentred, as %s",
                 sightline_lacks_format(text, lacks));
    Fact facts[MAX_FOLD_FACTS];
    for (size_t i = 0, count = fold_facts_list(facts, job); i < count; i++)
        printf("%-20s%s\n", facts[i].name, facts[i].value);
    if (options->par_path)
        printf("Wrote %s.svg\n", name);
    else
        printf("Wrote %s.svg and %s.par\n", name, name);
    for (FoldFile kind = FOLD_BARYCENTRIC_EPHEMERIS + (lacks != 0); kind < N_FOLD_FILES; kind++)
        if (fold_file_is_wanted(kind, &options->products, options->par_path))
            printf("Also %s%s\n", name, fold_file_extension(kind));
}

static Status fold_and_write(Work *work, const char *name, Options *options, Error *err)
{
    if (options->result_path)
        TRY(take_from_result(options, err));
    TRY(claim_observation(&command_files, options->paths, options->n_paths, err));
    TRY(claim_input(&command_files, "the result", options->result_path, err));
    TRY(claim_input(&command_files, "the ephemeris", options->par_path, err));
    TRY(claim_input(&command_files, "the profile", options->shape_path, err));
    for (FoldFile kind = 0; kind < N_FOLD_FILES; kind++)
        if (fold_file_is_wanted(kind, &options->products, options->par_path))
            TRY(claim_named(name, fold_file_extension(kind), err));
    if (options->par_path)
        TRY(take_ephemeris(work, options, err));
    if (options->shape_path)
        TRY(pulse_shape_read(&work->shape, options->shape_path, &console, err));
    TRY(fold(work, options, err));
    TRY(fold_files_write(name, &(FoldFigure){.job = &work->job}, &options->products,
                         options->shape_path ? &work->shape : NULL, &console, err));
    print_outcome(&work->job, name, options);
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    Error err;
    Options options;
    Status status = parse_options(&options, argc, argv, &err);
    if (status == STATUS_OK) {
        Work *work = allocate(1, sizeof *work, &err);
        char *name = name_without_extension(options.name, &err);
        status = work && name ? fold_and_write(work, name, &options, &err) : STATUS_NO_MEMORY;
        if (work)
            predictor_free(&work->predictor);
        free(work);
        free(name);
    }
    return command_finish(status, &err);
}

const Command fold_command = {"fold", "Fold a candidate, plot it and write its ephemeris", run,
                              &syntax};
