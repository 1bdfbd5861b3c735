#include "dedisperse/dedisperse.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "clean/band_spectra.h"
#include "clean/cleaner.h"
#include "dedisperse/sums.h"
#include "telescope/downsample.h"

#include <math.h>
#include <stdlib.h>

/* For the series of one part, so many trials at a time. */
enum { ROWS_BYTES = 32 << 20 };
/* Noise gives a bin so much in fewer than one spectrum of a million. */
static const double CERTAIN_Z_OF_ONE_SEGMENT = 60;

typedef struct {
    const TrialSink *sink;
    const Caller *caller;
    Beam *beam;
    size_t most_rows;
    GpuSums *gpu;
    float *samples, **own_rows;
    /* What is being handed over. */
    TrialRows rows;
    size_t count;
} Stream;

static Status hand_over(void *context, size_t row, unsigned worker, Error *err)
{
    (void)worker;
    const Stream *stream = context;
    /* Parts are whole batches, but how many depends on the memory. */
    const size_t length = clean_batch_length(beam_observation(stream->beam));
    for (size_t done = 0; done < stream->count; done += length) {
        const TrialBlock block = {stream->rows.first_trial + row, stream->rows.first_sample + done,
                                  stream->samples + row * stream->rows.stride + done,
                                  MIN(length, stream->count - done)};
        TRY(stream->sink->take(stream->sink->context, &block, err));
    }
    return STATUS_OK;
}

/* Half is for the sink, and the rest for the rows, which a device needs twice. */
static uint64_t spare_host_bytes(const Beam *beam)
{
    const BeamPlace place = beam_place(beam);
    return place.session ? beam_free_host_bytes(beam) : place.spare_bytes;
}

static Status make_room(Stream *stream, const Window *window, Error *err)
{
    const BeamPlace place = beam_place(stream->beam);
    const size_t stride = stream->rows.stride = place.longest_part;
    const uint64_t n_fitting =
        MIN(ROWS_BYTES, MIN(place.spare_bytes / 2, spare_host_bytes(stream->beam) / 4)) /
        sizeof(float) / stride;
    stream->most_rows = (size_t)MIN(MAX(n_fitting, 1), stream->rows.plan->trials.count);
    if (place.session)
        TRY(gpu_sums_open(&stream->gpu, window,
                          &(GpuSumsRoom){.in_transit = stream->most_rows * stride}, err));
    stream->samples = allocate_large(stream->most_rows, stride * sizeof(float), err);
    stream->own_rows = allocate(stream->most_rows, sizeof(float *), err);
    if (!stream->samples || !stream->own_rows)
        return STATUS_NO_MEMORY;
    for (size_t row = 0; row < stream->most_rows; row++)
        stream->own_rows[row] = stream->samples + row * stride;
    return STATUS_OK;
}

static Status fill_rows(Stream *stream, const Part *part, Error *err)
{
    const TrialRows *rows = &stream->rows;
    if (!stream->gpu)
        return cpu_sums_fill(stream->own_rows, rows, part, stream->caller, err);
    return gpu_sums_fill(stream->gpu, stream->own_rows, rows, part, stream->caller, err);
}

static Status dedisperse_part(void *context, const Part *part, Error *err)
{
    Stream *stream = context;
    if (part->first == 0)
        TRY(make_room(stream, &part->window, err));
    TrialRows *rows = &stream->rows;
    const size_t n_trials = rows->plan->trials.count;
    const double n_samples = (double)beam_observation(stream->beam)->n_samples;
    stream->count = part->count;
    rows->first_sample = part->first;
    for (rows->first_trial = 0; rows->first_trial < n_trials; rows->first_trial += rows->n_trials) {
        const double n_done = (double)part->first +
                              (double)part->count * (double)rows->first_trial / (double)n_trials;
        TRY(report_progress(stream->caller, "Dedispersing", n_done / n_samples, err));
        rows->n_trials = MIN(stream->most_rows, n_trials - rows->first_trial);
        TRY(fill_rows(stream, part, err));
        TRY(parallel_try(stream->caller, rows->n_trials, hand_over, stream, err));
    }
    return STATUS_OK;
}

static Status attempt(void *context, Error *err)
{
    Stream stream = *(const Stream *)context;
    if (stream.sink->begin)
        TRY(stream.sink->begin(stream.sink->context, beam_observation(stream.beam),
                               spare_host_bytes(stream.beam) / 2, err));
    Status status = beam_sweep(stream.beam, dedisperse_part, &stream, NULL, NULL, err);
    if (status == STATUS_OK && stream.gpu)
        status = gpu_sums_check_sweep(stream.gpu, err);
    gpu_sums_close(stream.gpu);
    free_large(stream.samples);
    free(stream.own_rows);
    return status;
}

static void look_for_lines(BeamOptions *options, const Tier *tier, const Observation *observation)
{
    BeamOptions looking = *options;
    looking.finds_lines = looking.keeps_lines_quiet = true;
    looking.overhead_bytes += band_spectra_bytes(tier->n_samples, tier->sample_time_s);
    if (!options->cleaning.no_mask && beam_least_host_bytes(observation, &looking) <=
                                          beam_host_limit_bytes(options->host_limit_bytes))
        *options = looking;
}

/* Now and then noise passes for a line. Where that is all there is, the data count as clean. */
static Status add_lines(ZapDraft *draft, const Beam *beam, Error *err)
{
    const Lines *lines = &beam_findings(beam)->lines;
    const double n_segments =
        fmax(observation_duration_s(beam_observation(beam)) * lines->bin_hz, 1);
    bool is_certain = lines->n_narrow > 0;
    for (size_t i = 0; i < lines->n_bins; i++)
        is_certain |= lines->bins[i].z > CERTAIN_Z_OF_ONE_SEGMENT * sqrt(n_segments);
    for (size_t i = 0; is_certain && i < lines->ranges.count; i++)
        TRY(zap_draft_add(draft, lines->ranges.ranges[i], err));
    return STATUS_OK;
}

static Status stream_tier(Reader *reader, const TierPlan *tiers, BeamOptions options,
                          const TrialSink *sink, const Caller *caller, Error *err)
{
    const SubbandPlan *subbands = &tiers->tiers->subbands;
    Stream stream = {sink, caller, .rows.plan = subbands};
    options.lead = tiers->lead;
    options.reach = tiers->reach;
    options.is_streamed = true;
    options.reserved = (EngineBytes){cpu_sums_bytes(subbands, caller->n_threads),
                                     gpu_sums_bytes(subbands->n_channels)};
    if (sink->lines)
        look_for_lines(&options, tiers->tiers, reader_observation(reader));
    TRY(beam_open(&stream.beam, reader, &options, caller, err));
    Status status = beam_attempt(stream.beam, attempt, &stream, err);
    if (status == STATUS_OK && sink->lines)
        status = add_lines(sink->lines, stream.beam, err);
    beam_close(stream.beam);
    return status;
}

Status dedisperse(Reader *reader, const DmPlan *plan, DedisperseMethod method, BeamOptions options,
                  const TrialSink *sink, const Caller *caller, Error *err)
{
    Observation observation;
    TRY(observation_downsample(&observation, reader_observation(reader),
                               MAX(options.cleaning.downsample, 1), err));
    TierPlan tiers;
    Status status = tier_plan_make(&tiers, plan, &observation, method, err);
    if (status == STATUS_OK)
        status = stream_tier(reader, &tiers, options, sink, caller, err);
    tier_plan_free(&tiers);
    return status;
}
