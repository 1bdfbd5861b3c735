#include "dedisperse/dedisperse.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "clean/add_rows.h"
#include "dedisperse/subband_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WINDOW_GIB 8.0

enum {
    /* Subband sums are made for as many groups at a time as fit in this. */
    ROUND_BYTES = 48 << 20,
    FEWEST_ROUND_GROUPS = 4,
    /* Samples of each row that are worked on together, for the first and the second cache. */
    TRIAL_TILE = 256,
    SUBBAND_TILE = 4096,
    TRIALS_PER_TASK = 16,
    LINE_FLOATS = 16,
};

typedef struct {
    size_t group, first_trial, n_trials;
} TrialTask;

typedef struct {
    size_t *offsets;
    float *series; /* TRIALS_PER_TASK rows. */
} Scratch;

typedef struct {
    SubbandPlan plan;
    const TrialSink *sink;
    AddRows *add_rows;
    const Caller *caller;
    Scratch *scratch;

    /* A row for each channel. Column `lead` holds the block's first sample. */
    float *window;
    size_t window_stride, lead, n_filled;
    uint64_t first_sample;
    size_t block_length, longest_block;

    /* The round under way: a row for each group and subband, with the block from column
     * plan.widest_move on. */
    float *subbands;
    size_t row_stride, groups_per_round, first_group, n_groups;
    TrialTask *tasks;

} Run;

/* An odd number of cache lines, so that rows do not compete for the same places in a cache. */
static size_t padded_stride(size_t length)
{
    return ((length + LINE_FLOATS - 1) / LINE_FLOATS | 1) * LINE_FLOATS;
}

static Status allocate_window(Run *run, size_t batch_length, Error *err)
{
    run->lead = (size_t)-run->plan.earliest;
    run->longest_block = batch_length + batch_length / 2;
    run->window_stride = padded_stride(run->lead + run->longest_block + (size_t)run->plan.latest);
    const double gib =
        (double)run->window_stride * (double)run->plan.n_channels * sizeof(float) / (1 << 30);
    if (gib > MAX_WINDOW_GIB)
        return fail(err, STATUS_BAD_VALUE,
                    "--dm: the delays span %.1f GiB of spectra, and the limit is %g GiB; "
                    "downsample, or lower the DM",
                    gib, MAX_WINDOW_GIB);
    run->window = allocate_large(run->window_stride * run->plan.n_channels, sizeof(float), err);
    if (!run->window)
        return STATUS_NO_MEMORY;
    for (size_t c = 0; c < run->plan.n_channels; c++)
        memset(run->window + c * run->window_stride, 0, run->lead * sizeof(float));
    run->n_filled = run->lead;
    return STATUS_OK;
}

static Status allocate_rounds(Run *run, Error *err)
{
    const SubbandPlan *plan = &run->plan;
    run->row_stride = padded_stride(run->longest_block + 2 * plan->widest_move);
    const size_t group_floats = plan->n_subbands * run->row_stride;
    const size_t n_fitting = ROUND_BYTES / sizeof(float) / group_floats;
    run->groups_per_round = MIN(MAX(n_fitting, FEWEST_ROUND_GROUPS), plan->n_groups);
    run->subbands = allocate_large(run->groups_per_round * group_floats, sizeof(float), err);
    run->tasks = allocate(plan->trials->count, sizeof *run->tasks, err);
    run->scratch = allocate(run->caller->n_threads, sizeof *run->scratch, err);
    if (!run->subbands || !run->tasks || !run->scratch)
        return STATUS_NO_MEMORY;
    for (unsigned w = 0; w < run->caller->n_threads; w++) {
        Scratch *scratch = &run->scratch[w];
        const size_t n_offsets = MAX(plan->n_channels, TRIALS_PER_TASK * plan->n_subbands);
        scratch->offsets = allocate(n_offsets, sizeof(size_t), err);
        scratch->series = allocate_large(TRIALS_PER_TASK * run->row_stride, sizeof(float), err);
        if (!scratch->offsets || !scratch->series)
            return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

static void release(Run *run)
{
    for (unsigned w = 0; run->scratch && w < run->caller->n_threads; w++) {
        free(run->scratch[w].offsets);
        free_large(run->scratch[w].series);
    }
    free(run->scratch);
    free(run->tasks);
    free_large(run->subbands);
    free_large(run->window);
    subband_plan_free(&run->plan);
}

/* Where the block's first sample lies in run->subbands. */
static size_t subband_origin(const Run *run, size_t group, size_t subband)
{
    const size_t row = (group - run->first_group) * run->plan.n_subbands + subband;
    return row * run->row_stride + run->plan.widest_move;
}

static size_t count_subband_tiles(const Run *run)
{
    return MAX(run->block_length / SUBBAND_TILE, 1);
}

/* One tile of one subband, for every group of the round. */
static void sum_subband(void *context, size_t task, unsigned worker)
{
    const Run *run = context;
    const SubbandPlan *plan = &run->plan;
    const size_t n_tiles = count_subband_tiles(run), subband = task / n_tiles,
                 tile = task % n_tiles;
    const size_t first_channel = subband_first_channel(plan, subband);
    const size_t n_channels = subband_first_channel(plan, subband + 1) - first_channel;
    size_t *offsets = run->scratch[worker].offsets;
    for (size_t g = run->first_group; g < run->first_group + run->n_groups; g++) {
        const TrialGroup *group = &plan->groups[g];
        /* The outer tiles reach as far as the group's outer trials move the subband. */
        int64_t begin = (int64_t)(tile * SUBBAND_TILE), end = begin + SUBBAND_TILE;
        if (tile == 0)
            begin = subband_move(plan, group, group->first_trial, subband);
        if (tile + 1 == n_tiles)
            end = (int64_t)run->block_length +
                  subband_move(plan, group, group->first_trial + group->n_trials - 1, subband);
        for (size_t i = 0, c = first_channel; i < n_channels; i++, c++)
            offsets[i] = c * run->window_stride + run->lead +
                         (size_t)(begin + subband_channel_delay(plan, group, c));
        run->add_rows(run->subbands + subband_origin(run, g, subband) + begin,
                      (size_t)(end - begin), run->window, offsets, n_channels, 1);
    }
}

static Status sum_trials(void *context, size_t task_number, unsigned worker, Error *err)
{
    Run *run = context;
    const SubbandPlan *plan = &run->plan;
    const TrialTask *task = &run->tasks[task_number];
    const Scratch *scratch = &run->scratch[worker];
    for (size_t k = 0; k < task->n_trials; k++) {
        for (size_t s = 0; s < plan->n_subbands; s++)
            scratch->offsets[k * plan->n_subbands + s] =
                subband_origin(run, task->group, s) +
                (size_t)subband_move(plan, &plan->groups[task->group], task->first_trial + k, s);
    }
    const float scale = 1 / sqrtf((float)plan->n_channels);
    for (size_t t = 0; t < run->block_length; t += TRIAL_TILE) {
        for (size_t k = 0; k < task->n_trials; k++)
            run->add_rows(scratch->series + k * run->row_stride + t,
                          MIN(TRIAL_TILE, run->block_length - t), run->subbands + t,
                          scratch->offsets + k * plan->n_subbands, plan->n_subbands, scale);
    }
    for (size_t k = 0; k < task->n_trials; k++) {
        const TrialBlock block = {task->first_trial + k, run->first_sample,
                                  scratch->series + k * run->row_stride, run->block_length};
        TRY(run->sink->take(run->sink->context, &block, err));
    }
    return STATUS_OK;
}

static size_t list_trial_tasks(Run *run)
{
    size_t count = 0;
    for (size_t g = run->first_group; g < run->first_group + run->n_groups; g++) {
        const TrialGroup *group = &run->plan.groups[g];
        const size_t n_parts = (group->n_trials + TRIALS_PER_TASK - 1) / TRIALS_PER_TASK;
        for (size_t part = 0; part < n_parts; part++) {
            const size_t begin = part * group->n_trials / n_parts;
            const size_t end = (part + 1) * group->n_trials / n_parts;
            run->tasks[count++] = (TrialTask){g, group->first_trial + begin, end - begin};
        }
    }
    return count;
}

static Status dedisperse_block(Run *run, Error *err)
{
    const SubbandPlan *plan = &run->plan;
    for (run->first_group = 0; run->first_group < plan->n_groups;
         run->first_group += run->n_groups) {
        run->n_groups = MIN(run->groups_per_round, plan->n_groups - run->first_group);
        parallel_for(run->caller, plan->n_subbands * count_subband_tiles(run), sum_subband, run);
        TRY(parallel_try(run->caller, list_trial_tasks(run), sum_trials, run, err));
    }
    return STATUS_OK;
}

/* Reads until the window holds a block of at least half a batch with all that it reaches. */
static Status fill_window(Run *run, Cleaner *cleaner, uint64_t n_left, Error *err)
{
    const size_t margins = run->lead + (size_t)run->plan.latest;
    const size_t batch_length = cleaner_batch_length(cleaner);
    const size_t wanted = margins + MAX(batch_length / 2, 1);
    while (run->n_filled < wanted) {
        size_t count;
        TRY(cleaner_next(cleaner, run->window + run->n_filled, run->window_stride, &count, err));
        /* Zeros follow the end. */
        for (size_t c = 0; count < batch_length && c < run->plan.n_channels; c++)
            memset(run->window + c * run->window_stride + run->n_filled + count, 0,
                   (batch_length - count) * sizeof(float));
        run->n_filled += batch_length;
    }
    run->block_length = MIN(run->n_filled - margins, n_left);
    return STATUS_OK;
}

static void slide_row(void *context, size_t channel, unsigned worker)
{
    (void)worker;
    const Run *run = context;
    float *row = run->window + channel * run->window_stride;
    memmove(row, row + run->block_length, run->n_filled * sizeof(float));
}

static Status stream(Run *run, Cleaner *cleaner, Error *err)
{
    const uint64_t n_samples = cleaner_observation(cleaner)->n_samples;
    TRY(allocate_window(run, cleaner_batch_length(cleaner), err));
    TRY(allocate_rounds(run, err));
    while (run->first_sample < n_samples) {
        const double fraction_done = (double)run->first_sample / (double)n_samples;
        TRY(report_progress(run->caller, "Dedispersing", fraction_done, err));
        TRY(fill_window(run, cleaner, n_samples - run->first_sample, err));
        TRY(dedisperse_block(run, err));
        run->first_sample += run->block_length;
        run->n_filled -= run->block_length;
        parallel_for(run->caller, run->plan.n_channels, slide_row, run);
    }
    return STATUS_OK;
}

Status dedisperse(Cleaner *cleaner, const DmPlan *plan, DedisperseMethod method,
                  const Caller *caller, const TrialSink *sink, Error *err)
{
    Run run = {
        .sink = sink,
        .add_rows = add_rows_for(caller->vectors),
        .caller = caller,
    };
    TRY(subband_plan_make(&run.plan, plan, cleaner_observation(cleaner),
                          method == DEDISPERSE_DIRECT, err));
    const Status status = stream(&run, cleaner, err);
    release(&run);
    return status;
}
