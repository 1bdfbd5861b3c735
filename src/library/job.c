#include "library/job.h"

#include "base/memory.h"
#include "os/text_stream.h"

#include <assert.h>
#include <stdlib.h>

void *job_own(PeriastronJob *job, void *memory, Error *err)
{
    void **owned =
        memory ? grow_array(job->owned, &job->owned_capacity, job->n_owned + 1, sizeof *owned, err)
               : NULL;
    if (!owned) {
        free(memory);
        return NULL;
    }
    job->owned = owned;
    return owned[job->n_owned++] = memory;
}

const char *job_copy_text(PeriastronJob *job, const char *text, Error *err)
{
    return job_own(job, format_text(err, "%s", text), err);
}

Status job_add_path(PeriastronJob *job, const char *path, Error *err)
{
    const char **paths =
        path ? grow_array(job->paths, &job->paths_capacity, job->n_paths + 1, sizeof *paths, err)
             : NULL;
    if (!paths)
        return STATUS_NO_MEMORY;
    job->paths = paths;
    paths[job->n_paths++] = path;
    return STATUS_OK;
}

void job_lend_samples(const PeriastronJob *job, ReaderOptions *reading)
{
    reading->lent = job->lent;
    reading->n_lent = job->n_lent;
}

static JobResult *add_result(PeriastronJob *job, const char *name)
{
    assert(job->n_results < MAX_JOB_RESULTS);
    JobResult *result = &job->results[job->n_results++];
    *result = (JobResult){.name = name};
    return result;
}

Table *job_add_table(PeriastronJob *job, const char *name)
{
    return &add_result(job, name)->table;
}

Status job_add_text(PeriastronJob *job, const char *name,
                    Status (*write)(FILE *stream, const void *subject, Error *err),
                    const void *subject, Error *err)
{
    TextStream output;
    TRY(text_stream_open(&output, err));
    const Status written = write(output.stream, subject, err);
    const Status closed = text_stream_close(&output, err);
    add_result(job, name)->text = output.text;
    return closed == STATUS_OK ? written : closed;
}

void job_drop_results(PeriastronJob *job, size_t n_kept)
{
    for (; job->n_results > n_kept; job->n_results--) {
        table_free(&job->results[job->n_results - 1].table);
        free(job->results[job->n_results - 1].text);
    }
}

Status job_failure(const PeriastronJob *job, Error *err)
{
    return fail(err, job ? job->status : STATUS_NO_MEMORY, "%s", periastron_message(job));
}
