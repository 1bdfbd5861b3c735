#include "fold/fold.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "clean/cleaner.h"
#include "model/circular.h"

#include <gsl/gsl_statistics_float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The second pass folds with what the first found, so that nothing is smeared within a slice or a
 * band, and needs to look only close by. */
enum { N_PASSES = 2, MAX_JOBS_AT_ONCE = 64, SERIES_BLOCK_SAMPLES = 1 << 18 };
static const double SECOND_REACH_TURNS = 0.5;
/* In units of the noise. Far above any pulse, and low enough that no sum can overflow. */
static const double SERIES_CLIP = 1e6;

typedef struct {
    FoldSpectra spectra;
    ProfileStack stack;
} Workbench;

/* One reading of the observation, for up to MAX_JOBS_AT_ONCE jobs. */
typedef struct {
    FoldJob *const *jobs;
    size_t n_jobs;
    Reader *reader;
    const CleanOptions *cleaning;
    const Caller *caller;
    Caller workers; /* No more than there are jobs. */
    int number;
    double first_fraction, fraction_span; /* Its part of the progress. */

    FoldCube cubes[MAX_JOBS_AT_ONCE];
    Cleaner *cleaner; /* NULL for a series. */
    double series_centre, series_spread;
    float *block, *scratch;
    size_t block_length, scratch_length;
    uint64_t first;
    size_t count;
    Workbench *benches;
} Pass;

static Status open_cubes(Pass *pass, Error *err)
{
    const Observation *observation = reader_observation(pass->reader);
    pass->scratch_length = pass->block_length;
    for (size_t i = 0; i < pass->n_jobs; i++) {
        FoldJob *job = pass->jobs[i];
        if (pass->number > 0 && !job->is_folded)
            continue;
        const SpinModel *model = pass->number > 0 ? &job->fit.model : &job->start;
        const Status status = fold_cube_init(&pass->cubes[i], observation, model, &job->refusal);
        if (status == STATUS_NO_MEMORY)
            return fail(err, status, "%s", job->refusal.text);
        job->is_folded = status == STATUS_OK;
        if (job->is_folded) {
            const size_t length = fold_cube_scratch_length(&pass->cubes[i], pass->block_length);
            pass->scratch_length = MAX(pass->scratch_length, length);
        }
    }
    return STATUS_OK;
}

static Status open_pass(Pass *pass, Error *err)
{
    const Observation *observation = reader_observation(pass->reader);
    pass->block_length = SERIES_BLOCK_SAMPLES;
    if (!observation->is_series) {
        CleanOptions cleaning = *pass->cleaning;
        cleaning.downsample = 0;
        TRY(cleaner_open(&pass->cleaner, pass->reader, &cleaning, pass->caller, err));
        pass->block_length = cleaner_batch_length(pass->cleaner);
    }
    TRY(open_cubes(pass, err));
    pass->block = allocate_large(pass->block_length, observation->n_channels * sizeof(float), err);
    pass->scratch =
        allocate_large(pass->scratch_length, pass->workers.n_threads * sizeof(float), err);
    pass->benches = allocate(pass->workers.n_threads, sizeof(Workbench), err);
    return pass->block && pass->scratch && pass->benches ? STATUS_OK : STATUS_NO_MEMORY;
}

static void close_pass(Pass *pass)
{
    for (size_t i = 0; i < pass->n_jobs; i++)
        fold_cube_free(&pass->cubes[i]);
    cleaner_close(pass->cleaner);
    free_large(pass->block);
    free_large(pass->scratch);
    free(pass->benches);
}

/* Only keeps the sums within float32's range and precision, so the first block that is not
 * constant is guide enough. */
static void measure_series(Pass *pass)
{
    memcpy(pass->scratch, pass->block, pass->count * sizeof(float));
    pass->series_centre = gsl_stats_float_select(pass->scratch, 1, pass->count, pass->count / 2);
    size_t n_off_centre = 0;
    for (size_t i = 0; i < pass->count; i++)
        if (pass->block[i] != pass->series_centre)
            pass->scratch[n_off_centre++] = (float)(fabs(pass->block[i] - pass->series_centre) / 2);
    if (n_off_centre > 0)
        pass->series_spread =
            2.0 * gsl_stats_float_select(pass->scratch, 1, n_off_centre, n_off_centre / 2);
}

static Status read_block(Pass *pass, Error *err)
{
    if (pass->cleaner)
        return cleaner_next(pass->cleaner, pass->block, pass->block_length, &pass->count, err);
    const uint64_t n_left = reader_observation(pass->reader)->n_samples - pass->first;
    pass->count = (size_t)MIN(n_left, pass->block_length);
    TRY(reader_read(pass->reader, pass->first, pass->count, pass->block, err));
    if (pass->series_spread == 0)
        measure_series(pass);
    const double scale = pass->series_spread > 0 ? 1 / pass->series_spread : 0;
    for (size_t i = 0; i < pass->count; i++) {
        const double value = (pass->block[i] - pass->series_centre) * scale;
        pass->block[i] = (float)MAX(-SERIES_CLIP, MIN(value, SERIES_CLIP));
    }
    return STATUS_OK;
}

static void add_block(void *context, size_t job, unsigned worker)
{
    Pass *pass = context;
    if (pass->jobs[job]->is_folded)
        fold_cube_add(&pass->cubes[job], pass->block, pass->block_length, pass->first, pass->count,
                      pass->scratch + worker * pass->scratch_length);
}

static void refine_job(void *context, size_t index, unsigned worker)
{
    Pass *pass = context;
    FoldJob *job = pass->jobs[index];
    if (!job->is_folded)
        return;
    if (!pass->cleaner)
        fold_cube_level(&pass->cubes[index]);
    Workbench *bench = &pass->benches[worker];
    const bool is_first = pass->number == 0;
    const FoldReach reach = {.spin_turns = is_first ? job->spin_turns : SECOND_REACH_TURNS,
                             .dm_turns =
                                 fmin(job->dm_turns, is_first ? INFINITY : SECOND_REACH_TURNS),
                             .orbit_period_s = circle_of(&job->start.orbit).period_s};
    fold_spectra_init(&bench->spectra, &pass->cubes[index]);
    job->fit = fold_refine(&bench->spectra, &reach, &bench->stack);
    if (pass->number == N_PASSES - 1)
        fold_views_make(&job->views, &bench->spectra, &job->fit, &bench->stack);
}

static Status run_pass(Pass *pass, Error *err)
{
    TRY(open_pass(pass, err));
    bool has_work = false;
    for (size_t i = 0; i < pass->n_jobs; i++)
        has_work |= pass->jobs[i]->is_folded;
    const uint64_t n_samples = reader_observation(pass->reader)->n_samples;
    for (; has_work && pass->first < n_samples; pass->first += pass->count) {
        const double fraction =
            pass->first_fraction + pass->fraction_span * (double)pass->first / (double)n_samples;
        TRY(report_progress(pass->caller, "Folding", fraction, err));
        TRY(read_block(pass, err));
        parallel_for(&pass->workers, pass->n_jobs, add_block, pass);
    }
    parallel_for(&pass->workers, pass->n_jobs, refine_job, pass);
    return STATUS_OK;
}

static void describe_data(FoldJob *job, const Observation *observation)
{
    job->observation = *observation;
    job->observation.channel_mhz = NULL;
    /* PRESTO dates a barycentred series at infinite frequency. */
    const bool is_at_infinity = observation->format == FORMAT_PRESTO && observation->barycentred;
    job->top_mhz = is_at_infinity ? 0 : observation->channel_mhz[0];
    job->bottom_mhz = observation->channel_mhz[observation->n_channels - 1];
    if (observation->is_series)
        job->start.dm_pc_cm3 = observation->dm;
}

Status fold_jobs(FoldJob *const *jobs, size_t n_jobs, Reader *reader, const CleanOptions *cleaning,
                 const Caller *caller, Error *err)
{
    for (size_t i = 0; i < n_jobs; i++)
        describe_data(jobs[i], reader_observation(reader));
    for (size_t first = 0; first < n_jobs; first += MAX_JOBS_AT_ONCE) {
        const size_t count = MIN(n_jobs - first, MAX_JOBS_AT_ONCE);
        const double span = (double)count / (double)n_jobs / N_PASSES;
        for (int number = 0; number < N_PASSES; number++) {
            Pass pass = {.jobs = jobs + first,
                         .n_jobs = count,
                         .reader = reader,
                         .cleaning = cleaning,
                         .caller = caller,
                         .workers = caller_with_at_most(caller, count),
                         .number = number,
                         .first_fraction = (double)first / (double)n_jobs + number * span,
                         .fraction_span = span};
            const Status status = run_pass(&pass, err);
            close_pass(&pass);
            TRY(status);
        }
    }
    return STATUS_OK;
}
