#include "base/memory.h"
#include "flags/engine_flags.h"
#include "fold/ephemeris.h"
#include "formats/result_file.h"
#include "library/data_flags.h"
#include "library/job.h"
#include "library/orbit_flag.h"
#include "library/timing_flags.h"
#include "model/dispersion.h"
#include "os/file.h"
#include "os/path.h"
#include "report/fold_facts.h"
#include "report/fold_files.h"
#include "report/tables.h"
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
    const Options *options;
    const Caller *caller;
    const char *name; /* Of the files to write, or NULL. */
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

const Syntax fold_syntax = {
    .usage = "fold FILE... --frequency HZ [--orbit P:R:PHASE] [--dm DM] -o NAME\n"
             "fold FILE... --result FILE [--row N] [--dm DM] -o NAME\n"
             "fold FILE... --par FILE -o NAME",
    .about = "Folds one observation at a candidate, and refines its spin, orbit and DM.\n"
             "Writes the plots to NAME.svg and ephemerides to NAME.par and NAME.bary.par.",
    .groups = groups,
};

static Status settle_options(Options *options, Error *err)
{
    options->has_dm = options->dm_was_typed;
    if (options->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to fold; see --help");
    if (options->name && !*path_base_name(options->name))
        return fail(err, STATUS_BAD_VALUE, "give -o NAME, to write NAME.svg and NAME.par");
    if (!options->name && fold_products_need_parts(&options->products))
        return fail(err, STATUS_BAD_VALUE, "--toas, --pfd and --archive need --output");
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
    TRY(par_file_read(&work->model, options->par_path, work->caller, err));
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
        fold_job_follow(&work->job, &work->predictor, &work->model, observation, work->caller, err);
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
    TRY(reader_open(&reader, options->paths, options->n_paths, &options->reading, work->caller,
                    err));
    Status status = check_dm(options, reader_observation(reader), err);
    if (status == STATUS_OK && options->par_path)
        status = follow_ephemeris(work, options, reader_observation(reader), err);
    if (status == STATUS_OK)
        status = fold_files(&job, 1, reader, (BeamOptions){options->cleaning, .is_streamed = true},
                            work->caller, err);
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

static Status claim_named(FileClaims *claims, const char *name, const char *extension, Error *err)
{
    char *path = format_text(err, "%s%s", name, extension);
    Status status = path ? claim_output(claims, "an output", path, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = file_check_writable(path, err);
    free(path);
    return status;
}

static Status claim_files(FileClaims *claims, const Options *options, const char *name, Error *err)
{
    TRY(claim_observation(claims, options->paths, options->n_paths, err));
    TRY(claim_input(claims, "the result", options->result_path, err));
    TRY(claim_input(claims, "the ephemeris", options->par_path, err));
    TRY(claim_input(claims, "the profile", options->shape_path, err));
    for (FoldFile kind = 0; kind < N_FOLD_FILES; kind++)
        if (fold_file_is_wanted(kind, &options->products, options->par_path))
            TRY(claim_named(claims, name, fold_file_extension(kind), err));
    return STATUS_OK;
}

/* SightlineLack bits. */
static unsigned lacks_for_barycentre(const Work *work)
{
    BarycentricFrame frame;
    return work->options->par_path ? 0 : barycentric_frame_make(&frame, &work->job.observation);
}

static Status write_files(const Work *work, Error *err)
{
    const Options *options = work->options;
    TRY(fold_files_write(work->name, &(FoldFigure){.job = &work->job}, &options->products,
                         options->shape_path ? &work->shape : NULL, work->caller, err));
    char text[LACKS_TEXT_BYTES];
    const unsigned lacks = lacks_for_barycentre(work);
    if (lacks)
        log_line(work->caller, LOG_WARN, "Nothing is barycentred, as %s",
                 sightline_lacks_format(text, lacks));
    return STATUS_OK;
}

static Status write_summary(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const Work *work = subject;
    const Options *options = work->options;
    Fact facts[MAX_FOLD_FACTS];
    for (size_t i = 0, count = fold_facts_list(facts, &work->job); i < count; i++)
        fprintf(stream, "%-20s%s\n", facts[i].name, facts[i].value);
    if (!work->name)
        return STATUS_OK;
    if (options->par_path)
        fprintf(stream, "Wrote %s.svg\n", work->name);
    else
        fprintf(stream, "Wrote %s.svg and %s.par\n", work->name, work->name);
    for (FoldFile kind = FOLD_BARYCENTRIC_EPHEMERIS + (lacks_for_barycentre(work) != 0);
         kind < N_FOLD_FILES; kind++)
        if (fold_file_is_wanted(kind, &options->products, options->par_path))
            fprintf(stream, "Also %s%s\n", work->name, fold_file_extension(kind));
    return STATUS_OK;
}

static Status write_figure(FILE *stream, const void *fold, Error *err)
{
    return fold_figure_write(stream, &(FoldFigure){.job = fold}, err);
}

static Status write_ephemeris(FILE *stream, const void *fold, Error *err)
{
    (void)err;
    ephemeris_write(stream, fold, NULL);
    return STATUS_OK;
}

static Status leave_results(PeriastronJob *job, const Work *work, Error *err)
{
    const FoldJob *fold = &work->job;
    TRY(fold_table_make(job_add_table(job, "fit"), fold, err));
    TRY(profile_table_make(job_add_table(job, "profile"), &fold->views.by_time, err));
    TRY(view_table_make(job_add_table(job, "times"), &fold->views.by_time, err));
    TRY(view_table_make(job_add_table(job, "bands"), &fold->views.by_band, err));
    TRY(job_add_text(job, "figure", write_figure, fold, err));
    if (!work->options->par_path)
        TRY(job_add_text(job, "ephemeris", write_ephemeris, fold, err));
    return job_add_text(job, "summary", write_summary, work, err);
}

static Status fold_and_report(PeriastronJob *job, Work *work, Error *err)
{
    Options *options = job->options;
    if (options->result_path)
        TRY(take_from_result(options, err));
    if (options->name) {
        if (!(work->name = job_own(job, name_without_extension(options->name, err), err)))
            return STATUS_NO_MEMORY;
        TRY(claim_files(&job->claims, options, work->name, err));
    }
    if (options->par_path)
        TRY(take_ephemeris(work, options, err));
    if (options->shape_path)
        TRY(pulse_shape_read(&work->shape, options->shape_path, work->caller, err));
    TRY(fold(work, options, err));
    if (work->name)
        TRY(write_files(work, err));
    return leave_results(job, work, err);
}

static Status run(PeriastronJob *job, Error *err)
{
    Options *options = job->options;
    options->paths = job->paths;
    options->n_paths = job->n_paths;
    job_lend_samples(job, &options->reading);
    TRY(settle_options(options, err));
    Work *work = allocate(1, sizeof *work, err);
    if (!work)
        return STATUS_NO_MEMORY;
    work->options = options;
    work->caller = &job->caller;
    const Status status = fold_and_report(job, work, err);
    predictor_free(&work->predictor);
    free(work);
    return status;
}

const Task fold_task = {"fold", &fold_syntax, sizeof(Options), .run = run};
