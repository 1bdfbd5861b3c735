#include "clean/bandpass.h"
#include "clean/normalise.h"
#include "clean/passes.h"

#include <stdio.h>
#include <string.h>

extern const char embedded_beam_records_cl[], embedded_beam_common_cl[], embedded_clean_cl[];

/* An array on the device, and the host memory through which it goes there or back. */
typedef struct {
    cl_mem buffer;
    void *host;
} Mirror;

typedef struct {
    size_t to, count;
    int32_t from;
    bool has_flags;
    cl_mem source;
} Rewriting;

typedef struct {
    Kit kit;
    CleanPasses passes;
    PassesShape shape;
    cl_kernel measure, normalise, rewrite, sum_bands;
    cl_mem spectra[MAX_WINDOWS];
    ChannelSums known[MAX_CHUNKS]; /* Of one channel, by the CPU. */
    Mirror flags, sums, seals, scales, half_sums, band_sums;
    uint32_t serial;  /* Of the latest measurement, so that an earlier one cannot pass for it. */
    CleanBatch batch; /* Only its numbers and its spectra are for the jobs. */
    Rewriting rewriting;
    BandColumns columns;
} GpuPasses;

ProgramSource window_program(const char *text)
{
    return (ProgramSource){.texts = {embedded_beam_records_cl, embedded_beam_common_cl, text}};
}

static GpuPasses *passes_of(CleanPasses *passes)
{
    return (GpuPasses *)passes->window.kit;
}

static size_t sample_bytes(const PassesShape *shape)
{
    return shape->has_bytes ? 1 : sizeof(float);
}

static float sample_at(const GpuPasses *self, size_t t, size_t channel)
{
    const size_t at = t * self->shape.n_channels + channel;
    return self->shape.has_bytes ? (float)((const uint8_t *)self->batch.spectra)[at]
                                 : ((const float *)self->batch.spectra)[at];
}

static size_t store_number(const GpuPasses *self)
{
    return self->shape.n_stores > 0 ? self->batch.number / self->shape.store_batches : 0;
}

/* In samples. */
static size_t store_offset(const GpuPasses *self)
{
    const PassesShape *shape = &self->shape;
    const size_t place = shape->n_stores > 0 ? self->batch.number % shape->store_batches : 0;
    return place * shape->batch_length * shape->n_channels;
}

static Status upload_if_new(const GpuPasses *self, Error *err)
{
    const CleanBatch *batch = &self->batch;
    const size_t size = sample_bytes(&self->shape);
    if (!batch->is_new)
        return STATUS_OK;
    return kit_write(&self->kit, self->spectra[store_number(self)], store_offset(self) * size,
                     batch->spectra, batch->count * self->shape.n_channels * size, err);
}

static size_t checked_channel(const GpuPasses *self)
{
    return self->serial * 37 % self->shape.n_channels;
}

/* One channel of every spectrum, so that no stretch of an upload can go astray unseen. */
static void measure_checked_channel(GpuPasses *self)
{
    const size_t channel = checked_channel(self);
    float samples[2 * CHUNK_LENGTH] = {0};
    for (size_t chunk = 0; chunk < self->batch.n_chunks; chunk++) {
        const size_t first = chunk * CHUNK_LENGTH, length = chunk_length(&self->batch, chunk);
        for (size_t t = 0; t < length; t++)
            samples[t] = sample_at(self, first + t, channel);
        channel_sums_measure(&self->known[chunk], samples, length, 1,
                             (const bool *)self->flags.host + first);
    }
}

static Status measure_on_device(void *argument, Error *err)
{
    GpuPasses *self = argument;
    Kit *kit = &self->kit;
    const CleanBatch *batch = &self->batch;
    const size_t n_channels = self->shape.n_channels, n_sums = batch->n_chunks * n_channels;
    TRY(upload_if_new(self, err));
    TRY(kit_write(kit, self->flags.buffer, 0, self->flags.host, batch->count, err));
    TRY(kit_launch(kit, self->measure, window_launch(n_channels, BEAM_GROUP_SIZE, batch->n_chunks),
                   ARGUMENTS(BUFFER(self->sums.buffer), BUFFER(self->seals.buffer),
                             BUFFER(self->spectra[store_number(self)]), ULONG(store_offset(self)),
                             BUFFER(self->flags.buffer), UINT((cl_uint)batch->count),
                             UINT((cl_uint)n_channels), UINT(self->serial)),
                   err));
    TRY(kit_read(kit, self->sums.host, self->sums.buffer, 0, n_sums * sizeof(ChannelSums), NULL,
                 err));
    cl_event arrival = NULL;
    const Status status = kit_read(kit, self->seals.host, self->seals.buffer, 0,
                                   n_sums * sizeof(uint32_t), &arrival, err);
    if (status != STATUS_OK) {
        CL_RELEASE(kit->session, Event, arrival);
        return status;
    }
    measure_checked_channel(self); /* While the device works. */
    return kit_await(kit, &arrival, false, err);
}

static bool is_sealed(const GpuPasses *self, const CleanBatch *batch, size_t chunk)
{
    const size_t n_channels = self->shape.n_channels, first = chunk * CHUNK_LENGTH;
    const uint32_t *seals = self->seals.host;
    uint32_t mark = self->serial;
    for (size_t t = first; t < first + chunk_length(batch, chunk); t++)
        mark = batch->is_not_noise[t] ? mark : MARK_WITH_SAMPLE(mark, t);
    for (size_t i = chunk * n_channels; i < (chunk + 1) * n_channels; i++) {
        uint32_t bits[4];
        memcpy(bits, &batch->sums[i], sizeof bits);
        if (seals[i] != SEAL_OF_SUMS(bits[0], bits[1], bits[2], bits[3], mark))
            return false;
    }
    return true;
}

static Status check_sums(const GpuPasses *self, const CleanBatch *batch, Error *err)
{
    const size_t n_channels = self->shape.n_channels;
    for (size_t chunk = 0; chunk < batch->n_chunks; chunk++) {
        if (!is_sealed(self, batch, chunk))
            return wrong_numbers(err, "a channel's sums are not those of the samples asked for");
        const size_t length = chunk_length(batch, chunk);
        const ChannelSums *found = &batch->sums[chunk * n_channels + checked_channel(self)];
        /* By what they come to, since there are many ways to write a sum that has overflowed. */
        const ChannelMoments a = channel_moments_of(&self->known[chunk], length),
                             b = channel_moments_of(found, length);
        if (a.mean != b.mean || a.variance != b.variance || a.correlation != b.correlation)
            return wrong_numbers(err, "a channel's sums differ from the CPU's");
    }
    return STATUS_OK;
}

static Status measure(CleanPasses *passes, const CleanBatch *batch, Error *err)
{
    GpuPasses *self = passes_of(passes);
    self->batch = *batch;
    self->serial++;
    memcpy(self->flags.host, batch->is_not_noise, batch->count);
    TRY(kit_run(&self->kit, measure_on_device, err));
    memcpy(batch->sums, self->sums.host,
           batch->n_chunks * self->shape.n_channels * sizeof(ChannelSums));
    return check_sums(self, batch, err);
}

static float pace_of(const CleanBatch *batch, size_t chunk)
{
    return 1 / (float)chunk_length(batch, chunk);
}

static Status normalise_on_device(void *argument, Error *err)
{
    GpuPasses *self = argument;
    Kit *kit = &self->kit;
    const CleanBatch *batch = &self->batch;
    const Window *window = &self->passes.window;
    TRY(upload_if_new(self, err));
    TRY(kit_write(kit, self->scales.buffer, 0, self->scales.host,
                  batch->n_chunks * window->n_channels * sizeof(ChannelScale), err));
    TRY(kit_launch(kit, self->normalise, window_launch(batch->count, NORMALISED_TILE, 1),
                   ARGUMENTS(BUFFER(window->buffer), UINT((cl_uint)window->stride),
                             UINT((cl_uint)batch->column), BUFFER(self->half_sums.buffer),
                             BUFFER(self->spectra[store_number(self)]), ULONG(store_offset(self)),
                             BUFFER(self->scales.buffer), UINT((cl_uint)batch->count),
                             UINT((cl_uint)window->n_channels), UINT((cl_uint)batch->n_chunks),
                             FLOAT(pace_of(batch, batch->n_chunks - 1))),
                   err));
    return kit_fetch(kit, self->half_sums.host, self->half_sums.buffer, 0,
                     2 * batch->count * sizeof(int32_t), err);
}

/* One spectrum of each chunk tries every scale. Dedispersion's own check shows later that the
 * window holds what the half sums say. */
static Status check_half_sums(const GpuPasses *self, const CleanBatch *batch, Error *err)
{
    const size_t n_channels = self->shape.n_channels;
    for (size_t chunk = 0; chunk < batch->n_chunks; chunk++) {
        const size_t t = (self->serial + chunk) * 389 % chunk_length(batch, chunk);
        const size_t sample = chunk * CHUNK_LENGTH + t;
        const float pace = pace_of(batch, chunk);
        int32_t sums[2] = {0};
        for (size_t c = 0; c < n_channels; c++)
            sums[c >= n_channels / 2] += normalise_sample(
                sample_at(self, sample, c), &batch->scales[chunk * n_channels + c], t, pace);
        if (sums[0] != batch->half_sums[sample] ||
            sums[1] != batch->half_sums[batch->count + sample])
            return wrong_numbers(err, "a normalised spectrum differs from the CPU's");
    }
    return STATUS_OK;
}

static Status normalise(CleanPasses *passes, const CleanBatch *batch, Error *err)
{
    GpuPasses *self = passes_of(passes);
    self->batch = *batch;
    memcpy(self->scales.host, batch->scales,
           batch->n_chunks * self->shape.n_channels * sizeof(ChannelScale));
    TRY(kit_run(&self->kit, normalise_on_device, err));
    memcpy(batch->half_sums, self->half_sums.host, 2 * batch->count * sizeof(int32_t));
    return batch->spectra ? check_half_sums(self, batch, err) : STATUS_OK;
}

static Status rewrite_on_device(void *argument, Error *err)
{
    GpuPasses *self = argument;
    Kit *kit = &self->kit;
    const Window *window = &self->passes.window;
    const Rewriting *job = &self->rewriting;
    if (job->has_flags)
        TRY(kit_write(kit, self->flags.buffer, 0, self->flags.host, job->count, err));
    TRY(kit_launch(
        kit, self->rewrite, window_launch(job->count, BEAM_GROUP_SIZE, window->n_channels),
        ARGUMENTS(BUFFER(window->buffer), UINT((cl_uint)window->stride), UINT((cl_uint)job->to),
                  BUFFER(job->source), INT(job->from), UINT((cl_uint)job->count),
                  BUFFER(self->flags.buffer), UINT(job->has_flags)),
        err));
    /* Only to wait, so that the flags' memory is free again. */
    return kit_fetch(kit, self->flags.host, self->flags.buffer, 0, 1, err);
}

static Status rewrite(GpuPasses *self, Rewriting rewriting, Error *err)
{
    self->rewriting = rewriting;
    return rewriting.count > 0 ? kit_run(&self->kit, rewrite_on_device, err) : STATUS_OK;
}

static Status clear(CleanPasses *passes, size_t column, size_t count, const bool *flags, Error *err)
{
    GpuPasses *self = passes_of(passes);
    if (flags)
        memcpy(self->flags.host, flags, count);
    return rewrite(self, (Rewriting){column, count, -1, flags != NULL, passes->window.buffer}, err);
}

static Status slide(CleanPasses *passes, size_t to_window, size_t column, size_t count, Error *err)
{
    const Rewriting job = {0, count, (int32_t)column, false, passes->window.buffer};
    passes->window.buffer = passes->buffers[to_window];
    return rewrite(passes_of(passes), job, err);
}

static Status sum_bands_on_device(void *argument, Error *err)
{
    GpuPasses *self = argument;
    const Window *window = &self->passes.window;
    const BandColumns *columns = &self->columns;
    const size_t n_bands = MIN(window->n_channels, MAX_LINE_BANDS),
                 n_sums = band_sum_count(*columns);
    TRY(kit_launch(&self->kit, self->sum_bands, window_launch(n_sums, BEAM_GROUP_SIZE, n_bands),
                   ARGUMENTS(BUFFER(self->band_sums.buffer), BUFFER(window->buffer),
                             UINT((cl_uint)window->stride), UINT((cl_uint)columns->column),
                             UINT((cl_uint)columns->count), UINT(columns->factor),
                             UINT((cl_uint)window->n_channels)),
                   err));
    return kit_fetch(&self->kit, self->band_sums.host, self->band_sums.buffer, 0,
                     n_bands * n_sums * sizeof(int32_t), err);
}

static Status sum_bands(CleanPasses *passes, BandColumns columns, Error *err)
{
    passes_of(passes)->columns = columns;
    return kit_run(passes->window.kit, sum_bands_on_device, err);
}

static void close_passes(CleanPasses *passes)
{
    kit_close(passes->window.kit);
}

static size_t most_sums(const PassesShape *shape)
{
    return MAX(shape->batch_length / CHUNK_LENGTH, 1) * shape->n_channels;
}

/* Of so many arrays of spectra, and one of each that is mirrored. */
static uint64_t arrays_bytes(const PassesShape *shape, size_t n_spectra_arrays)
{
    const size_t sum_bytes = sizeof(ChannelSums) + sizeof(uint32_t) + sizeof(ChannelScale);
    return (uint64_t)n_spectra_arrays * shape->batch_length * shape->n_channels *
               sample_bytes(shape) +
           band_sums_bytes(shape) + most_sums(shape) * sum_bytes +
           shape->batch_length * (1 + 2 * sizeof(int32_t));
}

uint64_t gpu_passes_host_bytes(const PassesShape *shape)
{
    return arrays_bytes(shape, 2);
}

uint64_t gpu_passes_bytes(const PassesShape *shape)
{
    return arrays_bytes(shape, MAX(shape->n_stores * shape->store_batches, 1)) +
           gpu_passes_host_bytes(shape);
}

static Status add_mirror(Mirror *mirror, Kit *kit, size_t size, Error *err)
{
    TRY(kit_add_buffer(&mirror->buffer, kit, size, NULL, err));
    return kit_add_host_memory(&mirror->host, kit, size, err);
}

static Status open_on_device(void *argument, Error *err)
{
    GpuPasses *self = argument;
    Kit *kit = &self->kit;
    const PassesShape *shape = &self->shape;
    ProgramSource source = window_program(embedded_clean_cl);
    snprintf(source.options, sizeof source.options, "-DSAMPLE=%s",
             shape->has_bytes ? "uchar" : "float");
    cl_program program;
    TRY(program_prepare(&program, kit->session, &source, err));
    TRY(kit_add_kernel(&self->measure, kit, program, "measure_channels", err));
    TRY(kit_add_kernel(&self->normalise, kit, program, "normalise_spectra", err));
    TRY(kit_add_kernel(&self->rewrite, kit, program, "rewrite_columns", err));

    Window *window = &self->passes.window;
    const size_t spectra_bytes = shape->batch_length * shape->n_channels * sample_bytes(shape);
    for (size_t i = 0; i < shape->n_windows; i++)
        TRY(kit_add_buffer(&self->passes.buffers[i], kit,
                           window->n_channels * window->stride * sizeof(Level), NULL, err));
    window->buffer = self->passes.buffers[0];
    for (size_t i = 0; i < MAX(shape->n_stores, 1); i++)
        TRY(kit_add_buffer(&self->spectra[i], kit, MAX(shape->store_batches, 1) * spectra_bytes,
                           NULL, err));
    for (size_t i = 0; i < COUNT_OF(self->passes.spectra); i++)
        TRY(kit_add_host_memory(&self->passes.spectra[i], kit, spectra_bytes, err));
    TRY(add_mirror(&self->flags, kit, shape->batch_length, err));
    TRY(add_mirror(&self->sums, kit, most_sums(shape) * sizeof(ChannelSums), err));
    TRY(add_mirror(&self->seals, kit, most_sums(shape) * sizeof(uint32_t), err));
    TRY(add_mirror(&self->scales, kit, most_sums(shape) * sizeof(ChannelScale), err));
    TRY(add_mirror(&self->half_sums, kit, 2 * shape->batch_length * sizeof(int32_t), err));
    if (!shape->sums_bands)
        return STATUS_OK;
    TRY(add_mirror(&self->band_sums, kit, band_sums_bytes(shape), err));
    self->passes.band_sums = self->band_sums.host;
    return kit_add_kernel(&self->sum_bands, kit, program, "sum_bands", err);
}

Status gpu_passes_open(CleanPasses **passes, const PassesShape *shape, Session *session, Error *err)
{
    *passes = NULL;
    Kit *kit;
    TRY(kit_open(&kit, session, sizeof(GpuPasses), err));
    GpuPasses *self = (GpuPasses *)kit;
    self->shape = *shape;
    self->passes = (CleanPasses){
        measure,
        normalise,
        clear,
        slide,
        sum_bands,
        close_passes,
        .window = {.kit = kit,
                   .n_channels = shape->n_channels,
                   .width = shape->window_width,
                   .stride = window_stride(shape->window_width)},
        .takes_bytes = shape->has_bytes,
    };
    *passes = &self->passes;
    return kit_run(kit, open_on_device, err);
}
