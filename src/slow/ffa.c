#include "slow/ffa.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "slow/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_BINS = 16, FEWEST_FINEST_BINS = 8 };
/* A shorter series is folded before threads could start. */
enum { LEAST_SHARED_SAMPLES = 1 << 17, MOST_FOLDINGS = 16 };

/* The narrowest real pulses last about as the square root of their period, so bins do too. With
 * samples of a second, profiles would have this many. */
static const double BINS_AT_ONE_SECOND = 4400;

/* In sigmas. It keeps a burst from standing out at every period. */
static const float SAMPLE_LIMIT = 4;

/* The series with 2^level samples in a bin is folded into first_bins ... end_bins - 1 bins. */
typedef struct {
    size_t n_samples, first_bins, end_bins;
} Level;

static Level level_of(const FfaRange *range, int level)
{
    const double most =
        fmin(BINS_AT_ONE_SECOND * sqrt(ldexp(range->sample_time_s, level)), range->most_bins);
    const double first =
        fmax(ldexp(range->shortest_period, -level), level ? FEWEST_BINS : FEWEST_FINEST_BINS);
    const double end = fmin(ldexp(range->longest_period, -level), most) + 1;
    return (Level){range->n_samples >> level, (size_t)first, (size_t)fmax(end, first)};
}

static bool has_level(const FfaRange *range, int level)
{
    return ldexp(range->longest_period, -level) >= (level ? FEWEST_BINS : FEWEST_FINEST_BINS);
}

double ffa_count_bins(const FfaRange *range)
{
    double count = 0;
    for (int number = 0; has_level(range, number); number++) {
        const Level level = level_of(range, number);
        count += (double)level.n_samples * (double)(level.end_bins - level.first_bins);
    }
    return count;
}

double ffa_finest_bin(const FfaRange *range, double period)
{
    int level = 0;
    while (has_level(range, level + 1) &&
           ldexp(period, -level) > (double)level_of(range, level).end_bins)
        level++;
    return ldexp(1, level);
}

static size_t pitch_for(size_t n_bins)
{
    return (n_bins + 7) / 8 * 8 + ROW_MARGIN;
}

/* Rows of profiles. Row r of n holds turns that drift by r bins from the first to the last. */
typedef struct {
    const float *first;
    size_t count;
} Rows;

/* Walks through the rows that two neighbouring stretches give together. */
typedef struct {
    Rows head, tail;
    uint64_t head_step, tail_step; /* With 32 bits of fraction. */
} Merger;

/* Every period from n_bins to one bin more. */
typedef struct {
    const RowLoops *loops;
    size_t n_bins, pitch, n_turns;
    float scales[N_BOXCARS];
    float *buffers[2];
    Merger merger;
    const float *snrs; /* Of its rows but the last, whose period is the next count's first. */
} Folding;

typedef struct {
    FfaPeaks *found;
    double least_snr; /* Rises once the list is full. */
    uint32_t n_samples;
    int level;
    const float *series; /* At that level. Zeros follow it, to fill the last turn. */
    size_t n_level_samples;
    Folding foldings[MOST_FOLDINGS];
} Screening;

static Merger merger_of(Rows head, Rows tail)
{
    const uint64_t last = MAX(head.count + tail.count - 1, 1);
    return (Merger){head, tail, ((uint64_t)(head.count - 1) << 32) / last,
                    ((uint64_t)(tail.count - 1) << 32) / last};
}

static inline void merge_row(float *out, const Folding *self, const Merger *merger, size_t drift)
{
    const size_t in_head = (drift * merger->head_step + (1U << 31)) >> 32;
    const size_t in_tail = (drift * merger->tail_step + (1U << 31)) >> 32;
    size_t shift = drift - in_tail;
    if (shift >= self->n_bins)
        shift %= MAX(self->n_bins, 1);
    self->loops->add_turned(out, merger->head.first + in_head * self->pitch,
                            merger->tail.first + in_tail * self->pitch, shift, self->n_bins);
}

static Rows transform(const Folding *self, const float *samples, size_t n_turns, float *out,
                      float *spare);

/* The halves' rows go into `out`. Each buffer has room for n_turns rows. */
static Merger transform_halves(const Folding *self, const float *samples, size_t n_turns,
                               float *out, float *spare)
{
    const size_t n_head = n_turns / 2, offset = n_head * self->pitch;
    const Rows head = transform(self, samples, n_head, out, spare);
    return merger_of(head, transform(self, samples + n_head * self->n_bins, n_turns - n_head,
                                     out + offset, spare + offset));
}

static Rows transform(const Folding *self, const float *samples, size_t n_turns, float *out,
                      float *spare)
{
    if (n_turns <= 1)
        return (Rows){samples, 1};
    const Merger merger = transform_halves(self, samples, n_turns, spare, out);
    for (size_t drift = 0; drift < n_turns; drift++)
        merge_row(out + drift * self->pitch, self, &merger, drift);
    return (Rows){out, n_turns};
}

static int by_falling_snr(const void *left, const void *right)
{
    return COMPARE(((const PulseGuess *)right)->snr, ((const PulseGuess *)left)->snr);
}

/* Where a peak belongs: in place of one within a turn over the series, or of the weakest. */
static PulseGuess *place_for(const Screening *self, double period)
{
    FfaPeaks *found = self->found;
    for (PulseGuess *peak = found->peaks; peak < found->peaks + found->count; peak++)
        if (fabs(period - peak->period) * self->n_samples < period * peak->period)
            return peak;
    if (found->count < MAX_FFA_PEAKS)
        found->peaks[found->count++] = (PulseGuess){0};
    return &found->peaks[found->count - 1];
}

static void fill_row(float *row, const Folding *folding, size_t drift)
{
    const size_t half = ROW_MARGIN / 2;
    merge_row(row, folding, &folding->merger, drift);
    memcpy(row + folding->n_bins, row, half * sizeof *row);
    memcpy(row + folding->n_bins + half, row + half, half * sizeof *row);
}

static void note_peak(Screening *self, const Folding *folding, size_t drift)
{
    const double period_bins =
        (double)folding->n_bins + (double)drift / (double)(folding->n_turns - 1);
    const float *scales = folding->scales;
    const double bin = ldexp(1, self->level);
    PulseGuess *peak = place_for(self, period_bins * bin);
    if (folding->snrs[drift] <= peak->snr)
        return;
    _Alignas(32) float row[MAX_FFA_BINS + 2 * ROW_MARGIN];
    fill_row(row, folding, drift);
    *peak = (PulseGuess){.period = period_bins * bin};
    for (size_t first = 0; first < folding->n_bins; first++) {
        float sum = 0;
        for (int boxcar = 0, width = 0; boxcar < N_BOXCARS; boxcar++) {
            while (width < boxcar_bins[boxcar])
                sum += row[first + (size_t)width++];
            if (sum * scales[boxcar] > peak->snr)
                *peak = (PulseGuess){peak->period, ((double)first + width / 2.0) * bin - 0.5,
                                     0.85 * width * bin, sum * scales[boxcar]};
        }
    }
    FfaPeaks *found = self->found;
    qsort(found->peaks, found->count, sizeof *found->peaks, by_falling_snr);
    if (found->count == MAX_FFA_PEAKS)
        self->least_snr = found->peaks[MAX_FFA_PEAKS - 1].snr;
}

static void fold_into_bins(void *context, size_t task, unsigned worker)
{
    (void)worker;
    Screening *screening = context;
    Folding *self = &screening->foldings[task];
    const size_t n_bins = self->n_bins, n_samples = screening->n_level_samples;
    self->n_turns = MAX((n_samples + n_bins - 1) / n_bins, 2);
    self->pitch = pitch_for(n_bins);
    for (int boxcar = 0; boxcar < N_BOXCARS; boxcar++)
        self->scales[boxcar] =
            (float)sqrt((double)n_bins / ((double)n_samples * boxcar_bins[boxcar]));
    self->merger = transform_halves(self, screening->series, self->n_turns, self->buffers[0],
                                    self->buffers[1]);
    float *snrs = self->buffers[1]; /* It is spare by now. */
    _Alignas(32) float row[MAX_FFA_BINS + 2 * ROW_MARGIN];
    for (size_t drift = 0; drift + 1 < self->n_turns; drift++) {
        fill_row(row, self, drift);
        snrs[drift] = self->loops->best_boxcar(row, n_bins, self->scales);
    }
    self->snrs = snrs;
}

/* Peaks are noted in the order of their periods, so the number of threads changes nothing. */
static void screen_level(Screening *self, Level level, const Caller *caller)
{
    const size_t most = level.n_samples < LEAST_SHARED_SAMPLES ? 1 : caller->n_threads;
    self->n_level_samples = level.n_samples;
    for (size_t first = level.first_bins; first < level.end_bins; first += most) {
        const size_t count = MIN(most, level.end_bins - first);
        for (size_t i = 0; i < count; i++)
            self->foldings[i].n_bins = first + i;
        parallel_for(caller, count, fold_into_bins, self);
        for (const Folding *folding = self->foldings; folding < self->foldings + count; folding++)
            for (size_t drift = 0; drift + 1 < folding->n_turns; drift++)
                if (folding->snrs[drift] > self->least_snr)
                    note_peak(self, folding, drift);
    }
}

static size_t buffer_values(const FfaRange *range)
{
    size_t most = 0;
    for (int number = 0; has_level(range, number); number++) {
        const Level level = level_of(range, number);
        for (size_t n_bins = level.first_bins; n_bins < level.end_bins; n_bins++)
            most = MAX(most, (level.n_samples / n_bins + 2) * pitch_for(n_bins));
    }
    return most;
}

Status ffa_screen(FfaPeaks *found, const float *samples, const FfaRange *range, double least_snr,
                  const Caller *caller, Error *err)
{
    enum { N_ZEROS = 2 * MAX_FFA_BINS + ROW_MARGIN };
    const size_t n_buffer = buffer_values(range), n_series = range->n_samples + (size_t)N_ZEROS;
    const Caller folders =
        caller_with_at_most(caller, range->n_samples < LEAST_SHARED_SAMPLES ? 1 : MOST_FOLDINGS);
    const size_t n_buffered = 2 * n_buffer * folders.n_threads;
    float *memory = allocate_large(n_buffered + n_series, sizeof *memory, err);
    if (!memory)
        return STATUS_NO_MEMORY;
    /* Stray values in the margins could be denormal, and so slow. */
    memset(memory, 0, n_buffered * sizeof *memory);
    float *series = memory + n_buffered;
    found->count = 0;
    Screening self = {found, least_snr, range->n_samples, .level = 0, .series = series};
    for (size_t i = 0; i < folders.n_threads; i++)
        self.foldings[i] =
            (Folding){row_loops_for(caller->vectors),
                      .buffers = {memory + 2 * i * n_buffer, memory + (2 * i + 1) * n_buffer}};
    for (; has_level(range, self.level); self.level++) {
        const Level level = level_of(range, self.level);
        for (size_t i = 0; i < level.n_samples; i++) {
            const float value =
                self.level ? (series[2 * i] + series[2 * i + 1]) * sqrtf(0.5F) : samples[i];
            series[i] = MAX(MIN(value, SAMPLE_LIMIT), -SAMPLE_LIMIT);
        }
        memset(series + level.n_samples, 0, N_ZEROS * sizeof *series);
        screen_level(&self, level, &folders);
    }
    free_large(memory);
    return STATUS_OK;
}
