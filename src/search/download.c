#include "search/download.h"

#include "base/memory.h"
#include "opencl/kit.h"

typedef struct {
    Kit kit;
    cl_mem buffer;
    size_t first_sample, n_samples;
    float *samples; /* The kit's until they have arrived, since a failed read may yet write. */
} Download;

static Status fetch(void *argument, Error *err)
{
    Download *self = argument;
    return kit_fetch(&self->kit, self->samples, self->buffer, self->first_sample * sizeof(float),
                     self->n_samples * sizeof(float), err);
}

static void release_more(Kit *kit)
{
    free_large(((Download *)kit)->samples);
}

Status download_samples(Series *series, Session *session, cl_mem buffer, size_t first_sample,
                        Error *err)
{
    Kit *kit;
    TRY(kit_open(&kit, session, sizeof(Download), err));
    kit->release_more = release_more;
    Download *self = (Download *)kit;
    self->buffer = buffer;
    self->first_sample = first_sample;
    self->n_samples = series->n_samples;
    self->samples = allocate_large(series->n_samples, sizeof(float), err);
    const Status status = self->samples ? kit_run(kit, fetch, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK) {
        series->samples = self->samples;
        self->samples = NULL;
    }
    kit_close(kit);
    return status;
}
