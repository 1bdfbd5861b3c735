#include "exact/powers.h"

#include "base/memory.h"
#include "exact/loops.h"
#include "exact/runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_SAMPLES = BLOCK_LINES * LINE_SAMPLES,
    WALKER_BINS = 96,    /* Their weights stay in the second cache. */
    STRETCH_BLOCKS = 16, /* And so does a stretch of the series, while the walkers take turns. */
    /* A phase is stepped from block to block, and this often computed afresh. */
    BLOCKS_PER_PHASE = 32,
};

/* Reads the resampled series, a line at a time, and zeros after its end. */
typedef struct {
    const double *samples;
    RunIterator runs;
    Run run; /* What is left of the present one. */
} LineReader;

/* Returns the line's place in the series, or `spare` if it had to be put together there. */
static const double *read_line(LineReader *reader, double *spare)
{
    Run *run = &reader->run;
    size_t n_read = 0;
    while (n_read < LINE_SAMPLES && (run->count > 0 || runs_next(&reader->runs, run))) {
        const double *from = reader->samples + run->source;
        const uint32_t count = MIN(run->count, (uint32_t)(LINE_SAMPLES - n_read));
        run->source += count;
        run->count -= count;
        if (count == LINE_SAMPLES)
            return from;
        memcpy(spare + n_read, from, count * sizeof *spare);
        n_read += count;
    }
    memset(spare + n_read, 0, (LINE_SAMPLES - n_read) * sizeof *spare);
    return spare;
}

static void read_block(LineReader *reader, const double **lines, double (*spare)[LINE_SAMPLES])
{
    Run *run = &reader->run;
    for (size_t line = 0; line < BLOCK_LINES; line++) {
        const uint32_t n_whole = MIN(run->count / LINE_SAMPLES, (uint32_t)(BLOCK_LINES - 1 - line));
        for (size_t j = 0; j < n_whole; j++)
            lines[line++] = reader->samples + run->source + j * LINE_SAMPLES;
        run->source += n_whole * LINE_SAMPLES;
        run->count -= n_whole * LINE_SAMPLES;
        lines[line] = read_line(reader, *spare);
        spare += lines[line] == *spare;
    }
}

/* Some of one request's bins, on their way along the series. */
typedef struct {
    BinRequest request;
    LineReader reader;
    BinSum *sums;
    double series_total;
} Walker;

typedef struct {
    LinePair pairs[PAIRED_LINES];
    double spare[BLOCK_LINES][LINE_SAMPLES];
    BinSum sums[];
} Workspace;

static void bin_sum_init(BinSum *sum, uint64_t bin, uint64_t length)
{
    *sum = (BinSum){.phase_step = unit_root(bin * BLOCK_SAMPLES, length)};
    for (size_t j = 0; j < PAIRED_LINES; j++)
        sum->weights[j] = unit_root(bin * (2 * j + 1) * (LINE_SAMPLES / 2), length);
}

/* The bin's amplitude for a series of n_valid ones. */
static Amplitude amplitude_of_ones(uint64_t bin, uint64_t n_valid, uint64_t length)
{
    const double size = unit_root(bin * n_valid, 2 * length).im / unit_root(bin, 2 * length).im;
    const Amplitude phase = unit_root(bin * (n_valid - 1), 2 * length);
    return (Amplitude){size * phase.re, size * phase.im};
}

double exact_power_less_mean(Amplitude amplitude, uint64_t bin, double series_total,
                             uint32_t n_valid, uint32_t length)
{
    if (bin == 0 || n_valid == 0)
        return 0;
    const Amplitude ones = amplitude_of_ones(bin, n_valid, length);
    const double mean = series_total / n_valid;
    return amplitude_power(
               (Amplitude){amplitude.re - mean * ones.re, amplitude.im - mean * ones.im}) /
           length;
}

static double finish_power(const BinSum *sum, uint64_t bin, double series_total, uint32_t n_valid,
                           uint32_t length)
{
    Amplitude total = {0};
    for (size_t place = 0; place < LINE_SAMPLES; place++) {
        const Amplitude part =
            amplitude_product((Amplitude){sum->total_re[place], sum->total_im[place]},
                              unit_root(bin * place, length));
        total = (Amplitude){total.re + part.re, total.im + part.im};
    }
    return exact_power_less_mean(total, bin, series_total, n_valid, length);
}

static Walker start_walker(const BinRequest *request, size_t first_bin, BinSum *sums,
                           const double *samples, uint32_t length)
{
    const Resampler *resampler = &request->resampler;
    const Walker walker = {
        .request = {*resampler, request->bins + first_bin,
                    MIN(request->n_bins - first_bin, WALKER_BINS), request->powers + first_bin},
        .reader = {samples, runs_begin(resampler, 0, resampler->n_valid), {0}},
        .sums = sums,
    };
    for (size_t b = 0; b < walker.request.n_bins; b++)
        bin_sum_init(&sums[b], walker.request.bins[b], length);
    return walker;
}

static void walk_stretch(Walker *walker, uint64_t first_block, uint32_t length, Workspace *work,
                         const ExactLoops *loops)
{
    const BinRequest *request = &walker->request;
    LineReader *reader = &walker->reader;
    for (uint64_t block = first_block;
         block < first_block + STRETCH_BLOCKS && block * BLOCK_SAMPLES < request->resampler.n_valid;
         block++) {
        const uint64_t middle = block * BLOCK_SAMPLES + (BLOCK_SAMPLES - LINE_SAMPLES) / 2;
        for (size_t b = 0; b < request->n_bins && block % BLOCKS_PER_PHASE == 0; b++)
            walker->sums[b].phase = unit_root(request->bins[b] * middle, length);
        const double *lines[BLOCK_LINES];
        read_block(reader, lines, work->spare);
        walker->series_total += loops->pair_lines(work->pairs, lines);
        const bool has_more = reader->run.source + BLOCK_SAMPLES <= request->resampler.n_samples;
        loops->add_block(walker->sums, request->n_bins, work->pairs,
                         has_more ? reader->samples + reader->run.source : (const double *)work);
    }
}

static void finish_walker(const Walker *walker, uint32_t length)
{
    const BinRequest *request = &walker->request;
    for (size_t b = 0; b < request->n_bins; b++)
        request->powers[b] = finish_power(&walker->sums[b], request->bins[b], walker->series_total,
                                          request->resampler.n_valid, length);
}

Status exact_requested_powers(const BinRequest *requests, size_t n_requests, const double *samples,
                              const Geometry *geometry, const Caller *caller, Error *err)
{
    const uint32_t length = geometry->padded_length;
    size_t n_bins = 0;
    for (size_t r = 0; r < n_requests; r++)
        n_bins += requests[r].n_bins;
    Walker *walkers = allocate(n_requests + n_bins / WALKER_BINS, sizeof *walkers, err);
    Workspace *work =
        walkers ? allocate_large(1, sizeof *work + n_bins * sizeof(BinSum), err) : NULL;
    if (!work) {
        free(walkers);
        return STATUS_NO_MEMORY;
    }
    size_t n_walkers = 0;
    BinSum *sums = work->sums;
    for (const BinRequest *request = requests; request < requests + n_requests; request++) {
        for (size_t first = 0; first < request->n_bins; first += WALKER_BINS)
            walkers[n_walkers++] = start_walker(request, first, sums + first, samples, length);
        sums += request->n_bins;
    }
    for (uint64_t block = 0; block * BLOCK_SAMPLES < geometry->n_samples; block += STRETCH_BLOCKS)
        for (size_t w = 0; w < n_walkers; w++)
            walk_stretch(&walkers[w], block, length, work, exact_loops(caller->vectors));
    for (size_t w = 0; w < n_walkers; w++)
        finish_walker(&walkers[w], length);
    free_large(work);
    free(walkers);
    return STATUS_OK;
}

Status exact_bin_powers(double *powers, const uint32_t *bins, size_t n_bins, const double *samples,
                        const Resampler *resampler, const Geometry *geometry, const Caller *caller,
                        Error *err)
{
    return exact_requested_powers(&(BinRequest){*resampler, bins, n_bins, powers}, 1, samples,
                                  geometry, caller, err);
}

/* Writes the n_valid outputs of resample_centred(), times `scale`. */
static void resample_by_runs(double *out, const double *samples, const Resampler *resampler,
                             double scale)
{
    RunIterator runs = runs_begin(resampler, 0, resampler->n_valid);
    double total = 0;
    for (Run run; runs_next(&runs, &run);)
        for (uint32_t j = 0; j < run.count; j++) {
            out[run.first + j] = samples[run.source + j];
            total += samples[run.source + j];
        }
    const double mean = total / MAX(resampler->n_valid, 1);
    for (uint32_t i = 0; i < resampler->n_valid; i++)
        out[i] = scale * (out[i] - mean);
}

Status exact_spectrum(double **powers, const double *samples, const Resampler *resampler,
                      const Geometry *geometry, const Caller *caller, Error *err)
{
    const uint32_t length = geometry->padded_length;
    /* The series first, and then its powers. */
    double *values = allocate_large(MAX(resampler->n_valid, geometry->n_bins), sizeof *values, err);
    if (!values)
        return STATUS_NO_MEMORY;
    resample_by_runs(values, samples, resampler, 1 / sqrt(length));
    Grid grid;
    double energy;
    Status status = grid_init(&grid, resampler->n_valid, length,
                              grid_best_passes(length, caller->vectors), caller, err);
    if (status == STATUS_OK)
        status = grid_forward(&grid, (GridInput){.doubles = values}, &energy, err);
    if (status == STATUS_OK) {
        grid_powers(&grid, values, 0, geometry->n_bins);
        values[0] = 0;
        *powers = values;
    } else {
        free_large(values);
    }
    grid_free(&grid);
    return status;
}
