#include "staged/climb.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A survivor whose score lies this far above the median is *loud*: noise did not make it. Loud ones
 * have places of their own, so that a bright source cannot crowd out a faint one. */
#define LOUD_EXCESS 20.0F

enum {
    LEVELS_PER_UNIT = 32,
    N_LEVELS = 256 * LEVELS_PER_UNIT,
    LOWEST_SCORE = -32,
    FEWEST_KEPT = 32,
    QUIET_FINALISTS = 8,
    LOUD_FINALISTS = 88,
    PART_FINALISTS = 6, /* For each length of span short of the whole. */
    /* Of the loud ones that share a span and have about one frequency. */
    LOUD_NEIGHBOURS = 4,
    NEIGHBOURHOOD_BINS = 256,
    N_NEIGHBOURHOODS = 4096,
};

typedef struct {
    float score;
    uint32_t number;
} Ranked;

struct Climb {
    const StagedPlan *plan;
    SeedJob *jobs;
    Seed *seeds;
    Survivor *survivors, *others;
    bool *is_loud, *others_loud;
    uint32_t *keys;
    Ranked *louds;
    size_t n_survivors;
    uint32_t counts[N_LEVELS];
    uint8_t n_neighbours[N_NEIGHBOURHOODS];
};

Status climb_open(Climb **opened, const StagedPlan *plan, Error *err)
{
    Climb *climb = *opened = allocate(1, sizeof *climb, err);
    if (!climb)
        return STATUS_NO_MEMORY;
    climb->plan = plan;
    size_t n_jobs = 0, n_survivors = 0;
    for (size_t i = 0; i < plan->n_stretches; i++) {
        n_jobs = MAX(n_jobs, plan->stretches[i].n_jobs);
        n_survivors = MAX(n_survivors, (size_t)2 * plan->stretches[i].n_seeds);
    }
    if ((climb->jobs = allocate(n_jobs, sizeof(SeedJob), err)) &&
        (climb->seeds = allocate(n_jobs * TILE_LANES, sizeof(Seed), err)) &&
        (climb->louds = allocate(MAX(n_jobs * TILE_LANES, n_survivors), sizeof(Ranked), err)) &&
        (climb->survivors = allocate(n_survivors, sizeof(Survivor), err)) &&
        (climb->others = allocate(n_survivors, sizeof(Survivor), err)) &&
        (climb->is_loud = allocate(n_survivors, sizeof(bool), err)) &&
        (climb->others_loud = allocate(n_survivors, sizeof(bool), err)) &&
        (climb->keys = allocate(n_survivors, sizeof(uint32_t), err)))
        return STATUS_OK;
    climb_close(climb);
    *opened = NULL;
    return STATUS_NO_MEMORY;
}

void climb_close(Climb *climb)
{
    if (!climb)
        return;
    free(climb->jobs);
    free(climb->seeds);
    free(climb->louds);
    free(climb->survivors);
    free(climb->others);
    free(climb->is_loud);
    free(climb->others_loud);
    free(climb->keys);
    free(climb);
}

static uint32_t level_of(float score)
{
    const float level = (score - LOWEST_SCORE) * LEVELS_PER_UNIT;
    return (uint32_t)(int)MIN(MAX(level, 0), N_LEVELS - 1);
}

/* Levels from `loud` on are loud. Below that, those above `last` pass, and n_last of that one. */
typedef struct {
    uint32_t loud, last;
    size_t n_last;
} Cut;

static Cut choose_cut(const uint32_t *counts, size_t total, size_t n_wanted)
{
    uint32_t median = 0;
    for (size_t below = 0; median + 1 < N_LEVELS && 2 * (below += counts[median]) < total;)
        median++;
    Cut cut = {MIN(median + (uint32_t)(LOUD_EXCESS * LEVELS_PER_UNIT), N_LEVELS - 1), 0, n_wanted};
    for (cut.last = cut.loud - 1; cut.last > 0 && counts[cut.last] < cut.n_last; cut.last--)
        cut.n_last -= counts[cut.last];
    return cut;
}

static bool passes_quietly(Cut *cut, uint32_t level)
{
    if (level != cut->last || cut->n_last == 0)
        return level > cut->last;
    cut->n_last--;
    return true;
}

static int best_first(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->number, b->number);
}

static void rank_louds(Climb *climb, size_t n_louds)
{
    qsort(climb->louds, n_louds, sizeof(Ranked), best_first);
    memset(climb->n_neighbours, 0, sizeof climb->n_neighbours);
}

static bool has_room_for_loud(Climb *climb, const Survivor *survivor, uint32_t most)
{
    const uint32_t place =
        (uint32_t)survivor->bin / NEIGHBOURHOOD_BINS + 37 * survivor->first_point;
    uint8_t *count = &climb->n_neighbours[place % N_NEIGHBOURHOODS];
    if (*count >= most)
        return false;
    ++*count;
    return true;
}

static Survivor survivor_of_seed(const Climb *climb, const Stretch *stretch, size_t number)
{
    const Sweep *sweep = &climb->plan->sweeps[stretch->sweep];
    const SeedJob *job = &climb->jobs[number / TILE_LANES];
    const uint32_t place = climb->seeds[number].place;
    const size_t lane = stretch->first_tile * TILE_LANES + job->first_lane + number % TILE_LANES;
    const double cell_bins = (place % KEY_NUMBERS) / (2.0 * stretch->layout.n_harmonics);
    Survivor survivor = {.first_point =
                             job->segment * (climb->plan->channels.n_points / sweep->n_segments)};
    survivor_set_bin(&survivor, ((double)lane * LANE_BINS + cell_bins) * sweep->n_segments);
    memcpy(survivor.terms, sweep->templates[job->first_template + place / KEY_NUMBERS].terms,
           SEED_TERMS * sizeof(int));
    return survivor;
}

static void add_other(Climb *climb, size_t *count, const Survivor *survivor, bool is_loud)
{
    climb->others[*count] = *survivor;
    climb->others_loud[(*count)++] = is_loud;
}

/* This and pick_survivors() leave the survivors in `others`, and return their number. */
static size_t pick_seeds(Climb *climb, const Stretch *stretch)
{
    const StagedPlan *plan = climb->plan;
    const size_t total = (size_t)stretch->n_jobs * TILE_LANES;
    const double lane_bins = (double)LANE_BINS * plan->sweeps[stretch->sweep].n_segments;
    const size_t first_lane = (size_t)stretch->first_tile * TILE_LANES;
    const size_t lowest = (size_t)(plan->lowest_bin / lane_bins);
    const size_t highest = (size_t)(plan->highest_bin / lane_bins);
    size_t n_searched = 0, count = 0, n_louds = 0;
    memset(climb->counts, 0, sizeof climb->counts);
    for (size_t i = 0; i < total; i++) {
        const size_t lane = first_lane + climb->jobs[i / TILE_LANES].first_lane + i % TILE_LANES;
        if (lane < lowest || lane > highest) {
            climb->seeds[i].score = LOWEST_SCORE;
            continue;
        }
        climb->counts[level_of(climb->seeds[i].score)]++;
        n_searched++;
    }
    Cut cut = choose_cut(climb->counts, n_searched, stretch->n_seeds);
    for (size_t i = 0; i < total; i++) {
        const uint32_t level = level_of(climb->seeds[i].score);
        if (level >= cut.loud) {
            climb->louds[n_louds++] = (Ranked){climb->seeds[i].score, (uint32_t)i};
        } else if (level > 0 && passes_quietly(&cut, level)) {
            const Survivor survivor = survivor_of_seed(climb, stretch, i);
            add_other(climb, &count, &survivor, false);
        }
    }
    rank_louds(climb, n_louds);
    for (size_t i = 0; i < n_louds && count < (size_t)2 * stretch->n_seeds; i++) {
        const Survivor survivor = survivor_of_seed(climb, stretch, climb->louds[i].number);
        if (has_room_for_loud(climb, &survivor, 4 * LOUD_NEIGHBOURS))
            add_other(climb, &count, &survivor, true);
    }
    return count;
}

static float score_of(uint32_t key)
{
    float score;
    key -= key % KEY_NUMBERS;
    memcpy(&score, &key, sizeof score);
    return score;
}

/* Each survivor keeps its key in place of its offsets. */
static size_t pick_survivors(Climb *climb, const Step *step, size_t n_quiet, size_t most_loud,
                             uint32_t loud_neighbours)
{
    size_t total = 0, count = 0, n_louds = 0;
    memset(climb->counts, 0, sizeof climb->counts);
    for (size_t i = 0; i < climb->n_survivors; i++)
        if (!climb->is_loud[i]) {
            climb->counts[level_of(score_of(climb->keys[i]))]++;
            total++;
        }
    Cut cut = choose_cut(climb->counts, total, n_quiet);
    for (size_t i = 0; i < climb->n_survivors; i++) {
        Survivor *survivor = &climb->survivors[i];
        const float score = score_of(climb->keys[i]);
        const bool is_loud = climb->is_loud[i] || level_of(score) >= cut.loud;
        if (!is_loud && !passes_quietly(&cut, level_of(score)))
            continue;
        step_accept(step, survivor, climb->keys[i] % KEY_NUMBERS);
        survivor->first_offset = climb->keys[i];
        if (is_loud)
            climb->louds[n_louds++] = (Ranked){score, (uint32_t)i};
        else
            add_other(climb, &count, survivor, false);
    }
    rank_louds(climb, n_louds);
    for (size_t i = 0, end = count + most_loud; i < n_louds && count < end; i++) {
        const Survivor *survivor = &climb->survivors[climb->louds[i].number];
        if (has_room_for_loud(climb, survivor, loud_neighbours))
            add_other(climb, &count, survivor, true);
    }
    return count;
}

/* Brings the survivors back to `survivors`, those with the same offsets together. */
static void line_up(Climb *climb, const Step *step, size_t count)
{
    for (size_t i = 0; i < count; i++)
        step_predict(step, &climb->others[i]);
    climb->n_survivors = 0;
    for (uint32_t first = 0, n_offsets; climb->n_survivors < count; first += n_offsets) {
        const Grade *grade = step->grades;
        while (first >= grade->first_offset + 2 * grade->n_offsets)
            grade++;
        n_offsets = grade->n_offsets;
        for (size_t i = 0; i < count; i++)
            if (climb->others[i].first_offset == first) {
                climb->survivors[climb->n_survivors] = climb->others[i];
                climb->is_loud[climb->n_survivors++] = climb->others_loud[i];
            }
    }
}

static Finalist finalist_of(const Survivor *survivor, const Step *step)
{
    const StepShape *shape = &step->shape;
    float noise = 0;
    for (size_t h = 0; h < shape->n_harmonics; h++)
        noise += shape->weights[h] * (float)shape->n_points * (float)step->new_points;
    Finalist finalist = {*survivor, step->new_points, score_of(survivor->first_offset) - noise};
    finalist.survivor.first_offset = finalist.survivor.n_offsets = 0;
    return finalist;
}

/* The best few as they are now, in case their orbits are too short to be followed further. */
static size_t keep_parts(Finalist *finalists, Climb *climb, const Step *step, size_t count)
{
    for (size_t i = 0; i < count; i++)
        climb->louds[i] = (Ranked){score_of(climb->others[i].first_offset), (uint32_t)i};
    rank_louds(climb, count);
    size_t n_kept = 0;
    for (size_t i = 0; i < count && n_kept < PART_FINALISTS; i++) {
        const Survivor *survivor = &climb->others[climb->louds[i].number];
        if (has_room_for_loud(climb, survivor, 1))
            finalists[n_kept++] = finalist_of(survivor, step);
    }
    return n_kept;
}

Status climb_stretch(Climb *climb, Finalist *finalists, size_t *n_finalists, const Stretch *stretch,
                     Worker *worker, Error *err)
{
    *n_finalists = 0;
    const Steps *steps = &climb->plan->steps[stretch->sweep];
    stretch_jobs(climb->jobs, climb->plan, stretch);
    TRY(worker->find_seeds(worker, climb->seeds, stretch, climb->jobs, err));
    size_t count = pick_seeds(climb, stretch);
    double n_quiet = stretch->n_seeds;
    for (size_t s = 0; s < steps->count && count > 0; s++) {
        const Step *step = &steps->steps[s];
        line_up(climb, step, count);
        TRY(worker->try_offsets(worker, climb->keys, step, climb->survivors, count, err));
        n_quiet *= step->kept_share;
        count = s + 1 < steps->count
                    ? pick_survivors(climb, step, MAX((size_t)n_quiet, FEWEST_KEPT), count,
                                     LOUD_NEIGHBOURS)
                    : pick_survivors(climb, step, QUIET_FINALISTS, LOUD_FINALISTS, 2);
        const bool will_double = s + 1 < steps->count &&
                                 step[1].new_points == step->new_points / 2 * 3 &&
                                 step->new_points % 3 != 0;
        if (will_double && climb->plan->fitting_share < NEARLY_ALL_FIT)
            *n_finalists += keep_parts(finalists + *n_finalists, climb, step, count);
    }
    for (size_t i = 0; i < count; i++)
        finalists[(*n_finalists)++] =
            finalist_of(&climb->others[i], &steps->steps[steps->count - 1]);
    return STATUS_OK;
}
