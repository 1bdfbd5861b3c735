#include "dedisperse/trial_files.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "os/file.h"
#include "telescope/file_claims.h"

#include <math.h>
#include <stdlib.h>

/* For all series together, and for one. */
enum { TOTAL_BUFFER_BYTES = 128 << 20, MOST_BUFFER_BYTES = 128 << 10 };
/* Waiting for the disk takes no processor, so more files do it at once than there are cores. */
enum { FLUSHING_THREADS = 8 };
enum { FEWEST_DECIMALS = 2, MOST_DECIMALS = 6 };
static const char LIST_ROLE[] = "the list of interference";

typedef struct {
    SeriesWriter *writer;
    BrightestSample brightest;
} Output;

typedef struct {
    const TrialFiles *files;
    const DmPlan *plan;
    const Caller *caller;
    Output *outputs;
    char *list_path; /* Of the periodic interference. */
    ZapDraft lines;
} Job;

/* Enough to tell the closest two trials apart. */
static int decimals_for(const DmPlan *plan)
{
    int decimals = FEWEST_DECIMALS;
    double unit = pow(10, -decimals);
    for (size_t i = 1; i < plan->count; i++) {
        for (; plan->dms[i] - plan->dms[i - 1] < 2 * unit && decimals < MOST_DECIMALS; decimals++)
            unit /= 10;
    }
    return decimals;
}

static char *trial_path(const TrialFiles *files, double dm, int decimals, Error *err)
{
    return format_text(err, "%s/%s_DM%.*f%s", files->folder, files->name, decimals, dm,
                       series_format_extension(files->format));
}

static char *list_path(const TrialFiles *files, const DmPlan *plan, Error *err)
{
    const int decimals = decimals_for(plan);
    return format_text(err, "%s/%s_lines_DM%.*f-%.*f.zap", files->folder, files->name, decimals,
                       plan->dms[0], decimals, plan->dms[plan->count - 1]);
}

/* Runs may share a folder and a name if their ranges of DM lie apart. */
static Status claim_outputs(const TrialFiles *files, const DmPlan *plan, Error *err)
{
    const int decimals = decimals_for(plan);
    Status status = STATUS_OK;
    for (size_t i = 0; i < plan->count && status == STATUS_OK; i++) {
        char *path = trial_path(files, plan->dms[i], decimals, err);
        status = path ? claims_spare_series(files->claims, path, err) : STATUS_NO_MEMORY;
        free(path);
    }
    TRY(status);
    char *pattern = format_text(err, "%s/%s_DM*%s", files->folder, files->name,
                                series_format_extension(files->format));
    if (!pattern)
        return STATUS_NO_MEMORY;
    const double steps_per_dm = pow(10, FEWEST_DECIMALS);
    status = claims_reserve(files->claims, pattern, (uint64_t)(plan->dms[0] * steps_per_dm + 0.49),
                            (uint64_t)(plan->dms[plan->count - 1] * steps_per_dm + 0.51), err);
    free(pattern);
    return status;
}

static void close_outputs(const Job *job)
{
    for (size_t i = 0; i < job->plan->count; i++) {
        series_writer_close(job->outputs[i].writer);
        job->outputs[i].writer = NULL;
    }
}

static Status open_outputs(void *context, const Observation *observation, uint64_t room_bytes,
                           Error *err)
{
    const Job *job = context;
    const TrialFiles *files = job->files;
    const DmPlan *plan = job->plan;
    close_outputs(job);
    const int decimals = decimals_for(plan);
    const size_t share =
        (size_t)MIN(MIN(TOTAL_BUFFER_BYTES, room_bytes) / plan->count, MOST_BUFFER_BYTES);
    TRY(folder_create(job->files->folder, err));
    TRY(claim_outputs(files, plan, err));
    TRY(claims_spare(files->claims, LIST_ROLE, job->list_path, err));
    Observation exported = *observation;
    exported.n_samples = series_format_usable_samples(files->format, observation->n_samples);
    for (size_t i = 0; i < plan->count; i++) {
        char *path = trial_path(files, plan->dms[i], decimals, err);
        if (!path)
            return STATUS_NO_MEMORY;
        job->outputs[i].brightest = (BrightestSample){plan->dms[i], -INFINITY, 0};
        const Status status = series_writer_open(&job->outputs[i].writer, path, job->files->format,
                                                 &exported, plan->dms[i], share, job->caller, err);
        free(path);
        TRY(status);
    }
    return STATUS_OK;
}

static void note_brightest(BrightestSample *brightest, const TrialBlock *block)
{
    /* Few runs hold a new record, and a loop of a fixed length rules them out in vectors. */
    enum { RUN = 256 };
    for (size_t first = 0; first < block->count; first += RUN) {
        const float *run = block->samples + first, record = (float)brightest->sigmas;
        const size_t count = MIN(RUN, block->count - first);
        int n_above = count < RUN;
        if (count == RUN) {
#pragma GCC unroll 8
            for (size_t t = 0; t < RUN; t++)
                n_above += run[t] > record;
        }
        for (size_t t = 0; n_above > 0 && t < count; t++) {
            if (run[t] > brightest->sigmas) {
                brightest->sigmas = run[t];
                brightest->sample = block->first_sample + first + t;
            }
        }
    }
}

static Status take_block(void *context, const TrialBlock *block, Error *err)
{
    Output *output = &((Job *)context)->outputs[block->trial];
    note_brightest(&output->brightest, block);
    return series_writer_append(output->writer, block->samples, block->count, err);
}

static Status finish_output(void *context, size_t trial, unsigned worker, Error *err)
{
    (void)worker;
    return series_writer_finish(((Job *)context)->outputs[trial].writer, err);
}

/* An earlier run's list must not outlive its series. */
static Status write_list(const Job *job, Error *err)
{
    const ZapList *lines = &job->lines.list;
    if (lines->count == 0)
        return file_remove(job->list_path, err);
    TRY(claim_output(job->files->claims, LIST_ROLE, job->list_path, err));
    TRY(zap_list_write(job->list_path, lines, err));
    log_line(job->caller, LOG_INFO,
             "%s lists the periodic interference in the series. A survey of the folder zaps it, "
             "and so does a search with -W -l",
             job->list_path);
    return STATUS_OK;
}

static Status write_outputs(Job *job, Reader *reader, BeamOptions options, Error *err)
{
    options.has_limit_flag = true;
    TRY(dedisperse(reader, job->plan, DEDISPERSE_SUBBANDS, options,
                   &(TrialSink){job, open_outputs, take_block, &job->lines}, job->caller, err));
    Caller flushers = *job->caller;
    flushers.n_threads = FLUSHING_THREADS;
    TRY(parallel_try(&flushers, job->plan->count, finish_output, job, err));
    TRY(write_list(job, err));
    for (size_t i = 0; i < job->plan->count; i++)
        TRY(series_writer_publish(job->outputs[i].writer, err));
    return STATUS_OK;
}

Status trial_files_write(BrightestSample *brightest, const TrialFiles *files, Reader *reader,
                         const DmPlan *plan, const BeamOptions *options, const Caller *caller,
                         Error *err)
{
    Job job = {files, plan, caller, .outputs = allocate(plan->count, sizeof(Output), err)};
    if (!job.outputs)
        return STATUS_NO_MEMORY;
    job.list_path = list_path(files, plan, err);
    const Status status =
        job.list_path ? write_outputs(&job, reader, *options, err) : STATUS_NO_MEMORY;
    for (size_t i = 0; i < plan->count; i++)
        if (i == 0 || job.outputs[i].brightest.sigmas > brightest->sigmas)
            *brightest = job.outputs[i].brightest;
    close_outputs(&job);
    free(job.outputs);
    free(job.list_path);
    free(job.lines.list.ranges);
    return status;
}
