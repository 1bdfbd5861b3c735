#include "base/memory.h"
#include "base/parallel.h"
#include "clean/add_rows.h"
#include "dedisperse/sums.h"

#include <string.h>

enum {
    /* A task makes one tile of every series of a round, so the subbands never leave the cache, and
     * the channels come from memory once for all the round's groups. */
    ROUND_GROUPS = 16,
    TILE_MOVES = 8, /* Neighbouring tiles repeat the subbands as far as the moves reach. */
    SHORTEST_TILE = 2048,
    TRIAL_TILE = 256, /* For the first cache. */
    FINE_TILE = 4096,
};

typedef struct {
    float *const *samples;
    const TrialRows *rows;
    const Part *part;
    VectorLevel vectors;
    GroupShifts groups[ROUND_GROUPS];
    size_t n_groups;
    char *scratch;
} Round;

/* One worker's share of the scratch memory. */
typedef struct {
    size_t *offsets;
    int32_t *fine, *subbands;
} Scratch;

static size_t tile_length(const SubbandPlan *plan)
{
    return SHORTEST_TILE * (TILE_MOVES * plan->widest_move / SHORTEST_TILE + 1);
}

static size_t subband_stride(const SubbandPlan *plan)
{
    return odd_cache_lines(tile_length(plan) + 2 * plan->widest_move, sizeof(int32_t));
}

static size_t offsets_bytes(const SubbandPlan *plan)
{
    return (most_shifts(plan->n_channels) + 7) / 8 * 8 * sizeof(size_t);
}

static size_t scratch_bytes(const SubbandPlan *plan)
{
    return offsets_bytes(plan) +
           (FINE_TILE + plan->n_subbands * subband_stride(plan)) * sizeof(int32_t);
}

uint64_t cpu_sums_bytes(const SubbandPlan *plan, unsigned n_threads)
{
    return n_threads * scratch_bytes(plan) +
           ROUND_GROUPS * most_shifts(plan->n_channels) * sizeof(int32_t);
}

/* `to` may be `from`. */
static void add_pairs(int32_t *to, const int32_t *from, size_t n_pairs)
{
    enum { LANES = 8 };
    size_t first = 0;
    for (; first + LANES <= n_pairs; first += LANES) {
        uint32_t sums[LANES];
        for (size_t j = 0; j < LANES; j++)
            sums[j] = (uint32_t)from[2 * (first + j)] + (uint32_t)from[2 * (first + j) + 1];
        memcpy(to + first, sums, sizeof sums);
    }
    for (; first < n_pairs; first++)
        to[first] = (int32_t)((uint32_t)from[2 * first] + (uint32_t)from[2 * first + 1]);
}

/* `count` sums of each subband, from the window's `column` on. */
static void sum_subbands(const Round *round, const GroupShifts *group, size_t column, size_t count,
                         const Scratch *scratch)
{
    const SubbandPlan *plan = round->rows->plan;
    const Window *window = &round->part->window;
    AddLevels *add_levels = add_levels_for(round->vectors);
    for (size_t c = 0; c < plan->n_channels; c++)
        scratch->offsets[c] = c * window->stride + column + (size_t)group->shifts[c];
    for (size_t s = 0; s < plan->n_subbands; s++) {
        const size_t first = subband_first_channel(plan, s);
        const size_t n_channels = subband_first_channel(plan, s + 1) - first;
        int32_t *row = scratch->subbands + s * subband_stride(plan);
        for (size_t done = 0, n_now; done < count; done += n_now) {
            n_now = MIN(FINE_TILE / plan->factor, count - done);
            add_levels(plan->factor > 1 ? scratch->fine : row + done, n_now * plan->factor,
                       window->levels + done * plan->factor, scratch->offsets + first, n_channels);
            for (uint32_t left = plan->factor / 2; left > 0; left /= 2)
                add_pairs(left > 1 ? scratch->fine : row + done, scratch->fine, n_now * left);
        }
    }
}

static void sum_trials(const Round *round, const GroupShifts *group, size_t first, size_t count,
                       const Scratch *scratch)
{
    const SubbandPlan *plan = round->rows->plan;
    const size_t n_subbands = plan->n_subbands, stride = subband_stride(plan);
    const int32_t *moves = group->shifts + plan->n_channels;
    for (size_t k = 0, i = 0; k < group->n_trials; k++)
        for (size_t s = 0; s < n_subbands; s++, i++)
            scratch->offsets[i] = s * stride + (size_t)(moves[i] - group->least_move);
    AddSums *add_sums = add_sums_for(round->vectors);
    const float scale = subband_plan_scale(plan);
    float *const *samples = round->samples + (group->first_trial - round->rows->first_trial);
    for (size_t t = 0; t < count; t += TRIAL_TILE)
        for (size_t k = 0; k < group->n_trials; k++)
            add_sums(samples[k] + first + t, MIN(TRIAL_TILE, count - t), scratch->subbands + t,
                     scratch->offsets + k * n_subbands, n_subbands, scale);
}

static void sum_tile(void *context, size_t tile, unsigned worker)
{
    const Round *round = context;
    const SubbandPlan *plan = round->rows->plan;
    char *own = round->scratch + worker * scratch_bytes(plan);
    int32_t *fine = (int32_t *)(own + offsets_bytes(plan));
    const Scratch scratch = {(size_t *)own, fine, fine + FINE_TILE};
    const size_t offset = tile * tile_length(plan);
    const uint64_t first = part_first_output(round->part, plan) + offset;
    const size_t count = MIN(tile_length(plan), part_output_count(round->part, plan) - offset);
    for (const GroupShifts *group = round->groups; group < round->groups + round->n_groups;
         group++) {
        const size_t column =
            round->part->column + (offset + (size_t)group->least_move) * plan->factor;
        sum_subbands(round, group, column,
                     count + (size_t)(group->greatest_move - group->least_move), &scratch);
        sum_trials(round, group, (size_t)(first - round->rows->first_sample), count, &scratch);
    }
}

Status cpu_sums_fill(float *const *samples, const TrialRows *rows, const Part *part,
                     const Caller *caller, Error *err)
{
    const SubbandPlan *plan = rows->plan;
    const size_t n_tiles =
        (part_output_count(part, plan) + tile_length(plan) - 1) / tile_length(plan);
    const Caller workers = caller_with_at_most(caller, n_tiles);
    Round round = {samples, rows, part, caller->vectors,
                   .scratch =
                       allocate_large((size_t)cpu_sums_bytes(plan, workers.n_threads), 1, err)};
    if (!round.scratch)
        return STATUS_NO_MEMORY;
    int32_t *shifts = (int32_t *)(round.scratch + workers.n_threads * scratch_bytes(plan));
    for (size_t trial = rows->first_trial, end = trial + rows->n_trials; trial < end;) {
        for (round.n_groups = 0; round.n_groups < ROUND_GROUPS && trial < end; round.n_groups++) {
            GroupShifts *group = &round.groups[round.n_groups];
            group->shifts = shifts + round.n_groups * most_shifts(plan->n_channels);
            subband_shifts_fill(group, plan, trial, end);
            trial += group->n_trials;
        }
        parallel_for(&workers, n_tiles, sum_tile, &round);
    }
    free_large(round.scratch);
    return STATUS_OK;
}
