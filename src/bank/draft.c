#include "bank/draft.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNALS_PER_TASK = 2048, TEMPLATES_PER_TASK = 128, TRIES_PER_ADDITION = 200, N_SPARED = 3 };

/* Sums are kept as integers, in these units, so that the order of adding cannot matter. */
static const float TALLY_ONE = 0x1p20F;

/* A template's tally: these, then the weighted sum of the offsets to the signals on its edges. */
enum { TALLY_WORTH, TALLY_WEIGHT, TALLY_OFFSET };

static Template no_orbit(const OrbitSpace *space)
{
    return template_make(orbit_space_kind(space), (const double[MAX_ORBIT_PARAMETERS]){1000});
}

/* The soft edge of one level of coverage. */
typedef struct {
    float variance, steepness, weight, pull;
} Edge;

typedef struct {
    BankDraft *draft;
    const DraftRound *settings;
    uint64_t first_index;
    Edge edges[N_COVERAGE_LEVELS];
    atomic_llong *tallies;
    atomic_llong n_missed[N_COVERAGE_LEVELS];
} Round;

static float *point_of(const BankDraft *draft, size_t index)
{
    return draft->points + index * draft->map->n_dims;
}

static Status reserve(BankDraft *draft, size_t count, Error *err)
{
    DraftTemplate *templates =
        grow_array(draft->templates, &draft->template_capacity, count, sizeof *templates, err);
    if (!templates)
        return STATUS_NO_MEMORY;
    draft->templates = templates;
    float *points = grow_array(draft->points, &draft->point_capacity, count,
                               draft->map->n_dims * sizeof *points, err);
    if (!points)
        return STATUS_NO_MEMORY;
    draft->points = points;
    return STATUS_OK;
}

static Status rebuild_tree(BankDraft *draft, Error *err)
{
    return point_tree_build(&draft->tree, draft->points, draft->count, draft->map->n_dims, err);
}

Status bank_draft_init(BankDraft *draft, const OrbitMap *map, double mismatch, uint32_t seed,
                       const Caller *caller, Error *err)
{
    *draft = (BankDraft){
        .map = map,
        .variance = {(float)variance_at_mismatch(mismatch),
                     (float)variance_at_mismatch(mismatch * TIGHT_MISMATCH_SHARE)},
        .next_stream = UINT64_C(1) << 63 | (uint64_t)seed << 24,
        .caller = caller,
    };
    TRY(reserve(draft, 1, err));
    const Template first = no_orbit(&map->space);
    draft->templates[0] = (DraftTemplate){.wave = wave_of_template(&map->space, &first)};
    memset(draft->points, 0, map->n_dims * sizeof *draft->points);
    draft->count = 1;
    return rebuild_tree(draft, err);
}

/* ---- Moving ---- */

/* How well a signal at this squared distance is covered, from 0 to 1, and how fast that falls. */
static float score(const Round *round, float distance2, float *slope)
{
    float sum = 0;
    *slope = 0;
    for (const Edge *edge = round->edges; edge < round->edges + N_COVERAGE_LEVELS; edge++) {
        const float inside = (edge->variance - distance2) * edge->steepness;
        const float ramp = 0.5F * (fabsf(inside + 1) - fabsf(inside - 1)); /* Held within +-1. */
        sum += edge->weight * (0.5F + 0.25F * ramp * (3 - ramp * ramp));
        *slope += edge->pull * (1 - ramp * ramp);
    }
    return sum;
}

static void tally_add(atomic_llong *sum, float value)
{
    atomic_fetch_add_explicit(sum, (long long)(value * TALLY_ONE), memory_order_relaxed);
}

static void throw_signals(void *context, size_t task, unsigned worker)
{
    (void)worker;
    Round *round = context;
    const BankDraft *draft = round->draft;
    const uint32_t n_dims = draft->map->n_dims;
    const float reach2 = draft->variance[LEVEL_ASKED] * (float)(1 + round->settings->softness);
    float n_missed[N_COVERAGE_LEVELS] = {0};
    for (size_t number = task * SIGNALS_PER_TASK; number < (task + 1) * SIGNALS_PER_TASK;
         number++) {
        float point[MAX_MAP_DIMS], slope, unused;
        const float weight =
            orbit_map_draw_weighted(draft->map, round->first_index + number, point);
        Neighbour near[2];
        const uint32_t n_near = point_tree_nearest(&draft->tree, point, reach2, near, 2);
        for (int level = 0; level < N_COVERAGE_LEVELS; level++)
            n_missed[level] += n_near && near[0].distance2 <= draft->variance[level] ? 0 : weight;
        if (n_near == 0)
            continue;
        const float without = score(round, n_near > 1 ? near[1].distance2 : reach2, &unused);
        atomic_llong *tally = round->tallies + (size_t)near[0].index * (TALLY_OFFSET + n_dims);
        tally_add(&tally[TALLY_WORTH],
                  weight * (score(round, near[0].distance2, &slope) - without));
        slope *= weight;
        if (slope > 1e-4F) {
            const float *own = point_of(draft, near[0].index);
            tally_add(&tally[TALLY_WEIGHT], slope);
            for (uint32_t d = 0; d < n_dims; d++)
                tally_add(&tally[TALLY_OFFSET + d], slope * (point[d] - own[d]));
        }
    }
    for (int level = 0; level < N_COVERAGE_LEVELS; level++)
        tally_add(&round->n_missed[level], n_missed[level]);
}

static void move_templates(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Round *round = context;
    const BankDraft *draft = round->draft;
    const uint32_t n_dims = draft->map->n_dims;
    const size_t end = MIN((task + 1) * TEMPLATES_PER_TASK, draft->count);
    for (size_t i = MAX(task * TEMPLATES_PER_TASK, 1); i < end; i++) {
        const atomic_llong *tally = round->tallies + i * (TALLY_OFFSET + n_dims);
        DraftTemplate *moved = &draft->templates[i];
        moved->worth += (double)tally[TALLY_WORTH] / TALLY_ONE;
        if (round->settings->stride == 0)
            continue;
        /* As if one more signal sat on the template, so that a few cannot drag it far. */
        const double scale = round->settings->stride / ((double)tally[TALLY_WEIGHT] + TALLY_ONE);
        float target[MAX_MAP_DIMS], *point = point_of(draft, i);
        for (uint32_t d = 0; d < n_dims; d++)
            target[d] = point[d] + (float)(scale * (double)tally[TALLY_OFFSET + d]);
        moved->wave = orbit_map_approach(draft->map, &moved->wave, target);
        orbit_map_point(draft->map, &moved->wave, point);
    }
}

Status bank_draft_round(BankDraft *draft, const DraftRound *settings,
                        double covered[N_COVERAGE_LEVELS], Error *err)
{
    Round round = {
        .draft = draft, .settings = settings, .first_index = random_state(draft->next_stream++, 0)};
    for (int level = 0; level < N_COVERAGE_LEVELS; level++) {
        const float variance = draft->variance[level], tight = (float)settings->tight_weight;
        const float weight = level == LEVEL_TIGHT ? tight : 1 - tight;
        round.edges[level] = (Edge){variance, 1 / (variance * (float)settings->softness), weight,
                                    weight * draft->variance[LEVEL_ASKED] / variance};
    }
    round.tallies =
        allocate(draft->count, (TALLY_OFFSET + draft->map->n_dims) * sizeof *round.tallies, err);
    if (!round.tallies)
        return STATUS_NO_MEMORY;
    const size_t n_tasks = settings->n_signals / SIGNALS_PER_TASK + 1;
    parallel_for(draft->caller, n_tasks, throw_signals, &round);
    parallel_for(draft->caller, draft->count / TEMPLATES_PER_TASK + 1, move_templates, &round);
    free(round.tallies);
    const size_t n_signals = n_tasks * SIGNALS_PER_TASK;
    for (int level = 0; level < N_COVERAGE_LEVELS; level++)
        covered[level] = 1 - (double)round.n_missed[level] / TALLY_ONE / (double)n_signals;
    draft->n_signals_judged += n_signals;
    return settings->stride > 0 ? rebuild_tree(draft, err) : STATUS_OK;
}

void bank_draft_forget_worth(BankDraft *draft)
{
    for (size_t i = 0; i < draft->count; i++)
        draft->templates[i].worth = 0;
    draft->n_signals_judged = 0;
}

/* ---- Adding and removing ---- */

Status bank_draft_add(BankDraft *draft, size_t wanted, double tight_weight, Error *err)
{
    const size_t goal = draft->count + wanted;
    TRY(reserve(draft, goal, err));
    uint64_t state = random_state(draft->next_stream++, 0);
    for (size_t tries = 0; tries < (wanted + 100) * TRIES_PER_ADDITION && draft->count < goal;
         tries++) {
        float *point = point_of(draft, draft->count);
        const TestSignal signal = orbit_map_draw(draft->map, &state, point);
        const int level = random_share(&state) < tight_weight ? LEVEL_TIGHT : LEVEL_ASKED;
        Neighbour nearest;
        if (point_tree_nearest(&draft->tree, point, draft->variance[level], &nearest, 1) == 0)
            draft->templates[draft->count++] = (DraftTemplate){.wave = signal.wave};
    }
    return rebuild_tree(draft, err);
}

typedef struct {
    double worth;
    uint32_t index;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return a->worth != b->worth ? COMPARE(a->worth, b->worth) : COMPARE(a->index, b->index);
}

typedef enum { FATE_OPEN, FATE_SPARED, FATE_REMOVED } Fate;

static void choose_fates(const BankDraft *draft, const Ranked *ranked, double spare, Fate *fates)
{
    double signals_to_lose = spare * (double)draft->n_signals_judged;
    fates[0] = FATE_SPARED;
    for (size_t rank = 0; rank < draft->count; rank++) {
        const uint32_t index = ranked[rank].index;
        if (fates[index] == FATE_SPARED)
            continue;
        signals_to_lose -= ranked[rank].worth;
        if (signals_to_lose < 0)
            return;
        /* It may have seemed worth little only because these stand in for it. */
        Neighbour near[N_SPARED];
        const uint32_t n_near = point_tree_nearest(&draft->tree, point_of(draft, index),
                                                   2 * draft->variance[0], near, N_SPARED);
        for (uint32_t k = 0; k < n_near; k++)
            if (fates[near[k].index] == FATE_OPEN)
                fates[near[k].index] = FATE_SPARED;
        fates[index] = FATE_REMOVED;
    }
}

Status bank_draft_prune(BankDraft *draft, double spare, Error *err)
{
    Ranked *ranked = allocate(draft->count, sizeof *ranked, err);
    Fate *fates = allocate(draft->count, sizeof *fates, err);
    Status status = STATUS_NO_MEMORY;
    if (ranked && fates) {
        for (size_t i = 0; i < draft->count; i++)
            ranked[i] = (Ranked){draft->templates[i].worth, (uint32_t)i};
        qsort(ranked, draft->count, sizeof *ranked, compare_ranked);
        choose_fates(draft, ranked, spare, fates);
        size_t n_kept = 0;
        for (size_t i = 0; i < draft->count; i++) {
            if (fates[i] == FATE_REMOVED)
                continue;
            draft->templates[n_kept] = draft->templates[i];
            memmove(point_of(draft, n_kept++), point_of(draft, i),
                    draft->map->n_dims * sizeof(float));
        }
        draft->count = n_kept;
        status = rebuild_tree(draft, err);
    }
    free(ranked);
    free(fates);
    return status;
}

Status bank_draft_export(const BankDraft *draft, Bank *bank, Error *err)
{
    for (size_t i = 0; i < draft->count; i++) {
        const Template orbit =
            i == 0 ? no_orbit(&draft->map->space)
                   : template_of_wave(&draft->map->space, &draft->templates[i].wave);
        TRY(bank_add(bank, &orbit, err));
    }
    return STATUS_OK;
}

void bank_draft_free(BankDraft *draft)
{
    free(draft->templates);
    free(draft->points);
    point_tree_free(&draft->tree);
    *draft = (BankDraft){0};
}
