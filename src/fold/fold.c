#include "fold/fold.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "clean/mend_series.h"
#include "fold/notch.h"
#include "fold/sums.h"
#include "model/circular.h"

#include <gsl/gsl_statistics_float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The second pass folds with what the first found, so that nothing is smeared within a slice or a
 * band, and needs to look only close by. */
enum {
    N_PASSES = 2,
    MOST_PASSES = 4, /* For a job that leaps to another orbit in each. */
    MAX_JOBS_AT_ONCE = 64,
    JOBS_SHARING_A_CACHE = 8,
    SERIES_BLOCK_SAMPLES = 1 << 18
};
static const double SECOND_REACH_TURNS = 0.5;
/* In units of the noise. Far above any pulse, and low enough that no sum can overflow. */
static const double SERIES_CLIP = 1e6;

typedef struct {
    FoldSpectra spectra;
    ProfileStack stack;
} Workbench;

/* One time through the observation, for up to MAX_JOBS_AT_ONCE jobs. */
typedef struct {
    FoldJob *const *jobs;
    size_t n_jobs;
    const Observation *observation;
    bool mends_series;
    Reader *reader; /* Of a series; or else: */
    Beam *beam;
    Caller caller;
    int number;

    FoldCube cubes[MAX_JOBS_AT_ONCE];
    Workbench *benches;

    FoldSums sums[MAX_JOBS_AT_ONCE];
    size_t n_sums;
    GpuFolder *gpu;

    double series_centre, series_spread;
    float *block, *scratch;
    uint64_t first;
    size_t count;
} Pass;

static const char STAGE[] = "Folding";

static Status open_cube(void *context, size_t index, unsigned worker, Error *err)
{
    (void)worker;
    Pass *pass = context;
    FoldJob *job = pass->jobs[index];
    const bool is_first = pass->number == 0 || job->predictor;
    if (job->predictor ? pass->number < N_PASSES - 1 : !is_first && !job->is_folded)
        return STATUS_OK;
    const SpinModel *model = is_first ? &job->start : &job->fit.model;
    const Status status = fold_cube_init(&pass->cubes[index], pass->observation, model,
                                         job->predictor, &job->refusal);
    job->is_folded = status == STATUS_OK;
    return status == STATUS_NO_MEMORY ? fail(err, status, "%s", job->refusal.text) : STATUS_OK;
}

static Status fold_part(void *context, const Part *part, Error *err)
{
    Pass *pass = context;
    if (!part->window.levels && !pass->gpu)
        TRY(gpu_folder_open(&pass->gpu, &part->window, err));
    /* A few at a time, since a part may be the whole of a long observation. */
    for (size_t i = 0, count; i < pass->n_sums; i += count) {
        count = pass->gpu ? 1 : MIN(pass->n_sums - i, JOBS_SHARING_A_CACHE);
        const double n_done =
            (double)part->first + (double)(part->count * i) / (double)pass->n_sums;
        TRY(report_progress(&pass->caller, STAGE, n_done / (double)pass->observation->n_samples,
                            err));
        TRY(pass->gpu ? fold_on_gpu(pass->gpu, &pass->sums[i], part, err)
                      : fold_on_cpu(&pass->sums[i], count, part, &pass->caller, err));
    }
    return STATUS_OK;
}

static Status add_beam(Pass *pass, Error *err)
{
    for (size_t i = 0; i < pass->n_jobs; i++)
        if (pass->jobs[i]->is_folded)
            TRY(fold_sums_init(&pass->sums[pass->n_sums++], &pass->cubes[i], err));
    const Caller *reporter = beam_place(pass->beam).is_whole ? &pass->caller : NULL;
    TRY(beam_sweep(pass->beam, fold_part, pass, STAGE, reporter, err));
    for (size_t i = 0; i < pass->n_sums; i++)
        fold_sums_finish(&pass->sums[i]);
    return STATUS_OK;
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
    pass->count = (size_t)MIN(pass->observation->n_samples - pass->first, SERIES_BLOCK_SAMPLES);
    TRY(reader_read(pass->reader, pass->first, pass->count, pass->block, err));
    size_t n_mended;
    if (pass->mends_series)
        TRY(mend_series(&n_mended, pass->block, pass->count, err));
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
    (void)worker;
    Pass *pass = context;
    if (pass->jobs[job]->is_folded)
        fold_cube_add_series(&pass->cubes[job], pass->block, pass->first, pass->count);
}

static Status add_series(Pass *pass, Error *err)
{
    if (!(pass->block = allocate_large(SERIES_BLOCK_SAMPLES, 2 * sizeof(float), err)))
        return STATUS_NO_MEMORY;
    pass->scratch = pass->block + SERIES_BLOCK_SAMPLES;
    const uint64_t n_samples = pass->observation->n_samples;
    for (; pass->first < n_samples; pass->first += pass->count) {
        TRY(report_progress(&pass->caller, STAGE, (double)pass->first / (double)n_samples, err));
        TRY(read_block(pass, err));
        parallel_for(&pass->caller, pass->n_jobs, add_block, pass);
    }
    return STATUS_OK;
}

static void refine_job(void *context, size_t index, unsigned worker)
{
    Pass *pass = context;
    FoldJob *job = pass->jobs[index];
    if (!job->is_folded)
        return;
    if (!pass->beam)
        fold_cube_level(&pass->cubes[index]);
    Workbench *bench = &pass->benches[worker];
    const bool is_first = pass->number == 0;
    const FoldReach reach = {
        .spin_turns = fmin(job->spin_turns, is_first ? INFINITY : SECOND_REACH_TURNS),
        .dm_turns = fmin(job->dm_turns, is_first ? INFINITY : SECOND_REACH_TURNS),
        .orbit_period_s = is_first ? circle_of(&job->start.orbit).period_s : job->fit.home_period_s,
        .is_first_of_two = is_first,
        .is_second_of_two = !is_first,
        .may_leap = !job->is_suspect && pass->number < MOST_PASSES - 1};
    fold_spectra_init(&bench->spectra, &pass->cubes[index]);
    if (pass->beam)
        fold_notch(&bench->spectra, &beam_findings(pass->beam)->lines);
    job->fit = job->predictor ? fold_assess(&bench->spectra, &bench->stack)
                              : fold_refine(&bench->spectra, &reach, &bench->stack);
    if (pass->number < N_PASSES - 1)
        return;
    fold_views_make(&job->views, &bench->spectra, &job->fit, &bench->stack);
    if (job->parts)
        fold_parts_make(job->parts, &bench->spectra, &job->fit, job->top_mhz);
}

static Status fold_and_refine(Pass *pass, Error *err)
{
    TRY(parallel_try(&pass->caller, pass->n_jobs, open_cube, pass, err));
    bool has_work = false;
    for (size_t i = 0; i < pass->n_jobs; i++)
        has_work |= pass->jobs[i]->is_folded;
    if (!has_work)
        return STATUS_OK;
    TRY(pass->beam ? add_beam(pass, err) : add_series(pass, err));
    const Caller workers = caller_with_at_most(&pass->caller, pass->n_jobs);
    if (!(pass->benches = allocate(workers.n_threads, sizeof(Workbench), err)))
        return STATUS_NO_MEMORY;
    parallel_for(&workers, pass->n_jobs, refine_job, pass);
    return STATUS_OK;
}

/* The jobs' fits change only once nothing can fail any more, so a pass can be run again. */
static Status run_pass(void *fresh_pass, Error *err)
{
    Pass pass = *(const Pass *)fresh_pass;
    const Status status = fold_and_refine(&pass, err);
    for (size_t i = 0; i < pass.n_jobs; i++) {
        fold_cube_free(&pass.cubes[i]);
        fold_sums_free(&pass.sums[i]);
    }
    gpu_folder_close(pass.gpu);
    free_large(pass.block);
    free(pass.benches);
    return status;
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

Status fold_job_follow(FoldJob *job, Predictor *predictor, const TimingModel *model,
                       const Observation *observation, const Caller *caller, Error *err)
{
    describe_data(job, observation);
    TRY(predictor_make(predictor, model, observation, job->top_mhz, caller, err));
    const double duration_s = observation_duration_s(observation),
                 first = predictor_turns(predictor, 0);
    job->predictor = predictor;
    job->start = (SpinModel){(predictor_turns(predictor, duration_s) - first) / duration_s, first,
                             .dm_pc_cm3 = predictor->dm_pc_cm3};
    return STATUS_OK;
}

static Status attempt_pass(Pass *pass, Error *err)
{
    return pass->beam ? beam_attempt(pass->beam, run_pass, pass, err) : run_pass(pass, err);
}

/* Goes on with those of a pass's jobs that leapt in it. */
static Status settle_leapers(Pass pass, Error *err)
{
    FoldJob *leapers[MAX_JOBS_AT_ONCE];
    for (pass.number = N_PASSES; pass.number < MOST_PASSES; pass.number++) {
        size_t count = 0;
        for (size_t i = 0; i < pass.n_jobs; i++)
            if (pass.jobs[i]->is_folded && pass.jobs[i]->fit.has_leapt)
                leapers[count++] = pass.jobs[i];
        if (count == 0)
            break;
        pass.jobs = leapers;
        pass.n_jobs = count;
        TRY(attempt_pass(&pass, err));
    }
    return STATUS_OK;
}

/* `pass` says what the data are. */
static Status fold_jobs(FoldJob *const *jobs, size_t n_jobs, Pass pass, size_t n_at_once,
                        const Caller *caller, Error *err)
{
    for (size_t i = 0; i < n_jobs; i++)
        describe_data(jobs[i], pass.observation);
    for (size_t first = 0; first < n_jobs; first += pass.n_jobs) {
        pass.jobs = jobs + first;
        pass.n_jobs = MIN(n_jobs - first, n_at_once);
        const double share = (double)pass.n_jobs / (double)n_jobs / N_PASSES;
        ProgressSpan span;
        for (pass.number = 0; pass.number < N_PASSES; pass.number++) {
            pass.caller = caller_for_step(
                caller, &span, (double)first / (double)n_jobs + pass.number * share, share);
            TRY(attempt_pass(&pass, err));
        }
        pass.caller =
            caller_for_step(caller, &span, (double)(first + pass.n_jobs) / (double)n_jobs, 0);
        TRY(settle_leapers(pass, err));
    }
    return STATUS_OK;
}

/* Its cube, its sums and its workbench. */
static uint64_t job_bytes(void)
{
    return (MAX_FOLD_SLICES + 2ULL) * (MAX_FOLD_BANDS + 3) * FOLD_BINS *
               (sizeof(float) + sizeof(int64_t)) +
           sizeof(Workbench);
}

EngineBytes fold_bytes(size_t n_channels)
{
    return (EngineBytes){job_bytes(), gpu_folder_bytes(n_channels)};
}

static Status do_nothing(void *context, Error *err)
{
    (void)context, (void)err;
    return STATUS_OK;
}

Status fold_beam(FoldJob *const *jobs, size_t n_jobs, Beam *beam, const Caller *caller, Error *err)
{
    if (n_jobs == 0)
        return STATUS_OK;
    /* The beam's place decides how much is left for the jobs. */
    TRY(beam_attempt(beam, do_nothing, NULL, err));
    const size_t n_at_once =
        (size_t)MIN(MAX(beam_free_host_bytes(beam) / job_bytes(), 1), MAX_JOBS_AT_ONCE);
    return fold_jobs(jobs, n_jobs, (Pass){.observation = beam_observation(beam), .beam = beam},
                     n_at_once, caller, err);
}

Status fold_files(FoldJob *const *jobs, size_t n_jobs, Reader *reader, BeamOptions options,
                  const Caller *caller, Error *err)
{
    const Observation *observation = reader_observation(reader);
    if (!options.cleaning.no_mask && !options.cleaning.cleans_as_1_0)
        reader_replace_padding(reader);
    if (observation->is_series)
        return fold_jobs(jobs, n_jobs,
                         (Pass){.observation = observation,
                                .mends_series = options.cleaning.mends_series,
                                .reader = reader},
                         MAX_JOBS_AT_ONCE, caller, err);
    options.cleaning.downsample = 1;
    options.reserved = fold_bytes(observation->n_channels);
    Beam *beam;
    TRY(beam_open(&beam, reader, &options, caller, err));
    const Status status = fold_beam(jobs, n_jobs, beam, caller, err);
    beam_close(beam);
    return status;
}
