#include "model/shortlist.h"

#include "base/memory.h"
#include "model/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Significance rises with the sum up to here. A little above, it jumps to 320 and stays. */
static const double MONOTONIC_SIGNIFICANCE = 300;

enum { LEAST_TO_THIN = 1000 };

/* A slot is one spin bin of one level, and its leader is its best contender. Each level keeps
 * MAX_ROWS leaders. */
typedef struct {
    Contender contender;
    double significance, power;
} Leader;

typedef struct {
    Leader leaders[N_LEVELS * MAX_ROWS];
    size_t count;
} Leaders;

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static uint32_t spin_of(const Contender *contender)
{
    return spin_bin(contender->index, contender->level);
}

/* Of two equal sums the earlier template wins, then the lower bin. */
static int tie_order(const Contender *a, const Contender *b)
{
    return a->template_number != b->template_number ? ORDER(a->template_number, b->template_number)
                                                    : ORDER(a->index, b->index);
}

static int strength_order(const Contender *a, const Contender *b)
{
    return a->low != b->low ? ORDER(b->low, a->low) : tie_order(a, b);
}

static bool surely_beats(const Contender *winner, const Contender *loser)
{
    return winner->low > loser->high ||
           (winner->low == loser->high && tie_order(winner, loser) < 0);
}

static bool share_a_slot(const Contender *a, const Contender *b)
{
    return a->level == b->level && spin_of(a) == spin_of(b);
}

static int by_slot_then_strength(const void *left, const void *right)
{
    const Contender *a = left, *b = right;
    if (a->level != b->level)
        return ORDER(a->level, b->level);
    return spin_of(a) != spin_of(b) ? ORDER(spin_of(a), spin_of(b)) : strength_order(a, b);
}

static int by_rank(const void *left, const void *right)
{
    const Leader *a = left, *b = right;
    if (a->significance != b->significance)
        return ORDER(b->significance, a->significance);
    if (a->power != b->power)
        return ORDER(b->power, a->power);
    if (spin_of(&a->contender) != spin_of(&b->contender))
        return ORDER(spin_of(&b->contender), spin_of(&a->contender));
    return ORDER(a->contender.level, b->contender.level);
}

Shortlist shortlist_make(const Bank *bank, double false_alarm, uint32_t n_bins)
{
    Shortlist list = {.bank = bank};
    const float chance = single_bin_chance(false_alarm, n_bins);
    for (uint32_t level = 0; level < N_LEVELS; level++)
        list.floors[level] = list.thresholds[level] = sum_at_chance(chance, level);
    return list;
}

void shortlist_free(Shortlist *list)
{
    free(list->contenders);
    *list = (Shortlist){0};
}

Status shortlist_copy(Shortlist *copy, const Shortlist *list, Error *err)
{
    size_t capacity = copy->capacity;
    Contender *room = grow_array(copy->contenders, &capacity, list->count, sizeof *room, err);
    if (!room)
        return STATUS_NO_MEMORY;
    *copy = *list;
    copy->contenders = room;
    copy->capacity = capacity;
    if (list->count > 0)
        memcpy(room, list->contenders, list->count * sizeof *room);
    return STATUS_OK;
}

static bool clears_floor(const Shortlist *list, const Contender *contender)
{
    return contender->high >= list->floors[contender->level] &&
           contender->high > list->thresholds[contender->level];
}

Status shortlist_add(Shortlist *list, Contender contender, Error *err)
{
    if (!clears_floor(list, &contender))
        return STATUS_OK;
    Contender *room =
        grow_array(list->contenders, &list->capacity, list->count + 1, sizeof *room, err);
    if (!room)
        return STATUS_NO_MEMORY;
    list->contenders = room;
    room[list->count++] = contender;
    return STATUS_OK;
}

/* An orbit that stands twice in the bank gives the same sum twice; the earlier keeps it. */
static bool merge_with_twin(const Shortlist *list, Contender *kept, size_t n_kept,
                            const Contender *contender)
{
    for (size_t k = 0; k < n_kept; k++) {
        if (kept[k].index != contender->index)
            continue;
        const Template orbit = bank_template(list->bank, contender->template_number);
        const Template other = bank_template(list->bank, kept[k].template_number);
        if (orbits_move_alike(&orbit, &other)) {
            kept[k].template_number = MIN(kept[k].template_number, contender->template_number);
            return true;
        }
    }
    return false;
}

/* A bright pulsar fills each of its slots many times over. Most of those need not be sorted: a
 * small table finds one that beats them. */
static void thin_slots(Shortlist *list)
{
    enum { N_PLACES = 2039, LEVEL_STEP = 409 };
    Contender *all = list->contenders, strongest[N_PLACES];
    for (size_t place = 0; place < N_PLACES; place++)
        strongest[place] = (Contender){.low = -1};
    for (int pass = 0; pass < 2; pass++) {
        size_t n_kept = 0;
        for (size_t c = 0; c < list->count; c++) {
            Contender *rival =
                &strongest[(spin_of(&all[c]) + LEVEL_STEP * all[c].level) % N_PLACES];
            if (share_a_slot(rival, &all[c]) && surely_beats(rival, &all[c]))
                continue;
            if (all[c].low > rival->low)
                *rival = all[c];
            all[n_kept++] = all[c];
        }
        list->count = n_kept;
    }
}

/* Leaves the list sorted by slot, with each slot's leader first. */
static void prune_slots(Shortlist *list)
{
    Contender *all = list->contenders;
    qsort(all, list->count, sizeof *all, by_slot_then_strength);
    size_t n_kept = 0, leader = 0;
    for (size_t c = 0; c < list->count; c++) {
        if (n_kept == 0 || !share_a_slot(&all[leader], &all[c]))
            leader = n_kept;
        else if (surely_beats(&all[leader], &all[c]) ||
                 merge_with_twin(list, &all[leader], n_kept - leader, &all[c]))
            continue;
        all[n_kept++] = all[c];
    }
    list->count = n_kept;
}

/* The strongest MAX_ROWS leaders of one level that are surely above its threshold, in order. */
static size_t best_of_level(Leader *best, const Shortlist *list, uint32_t level)
{
    size_t count = 0;
    for (size_t c = 0; c < list->count; c++) {
        const Contender *contender = &list->contenders[c];
        if (contender->level != level || contender->low <= list->thresholds[level] ||
            (c > 0 && share_a_slot(contender - 1, contender)))
            continue;
        size_t place = count;
        while (place > 0 && strength_order(contender, &best[place - 1].contender) < 0)
            place--;
        if (place == MAX_ROWS)
            continue;
        count = MIN(count + 1, MAX_ROWS);
        memmove(&best[place + 1], &best[place], (count - 1 - place) * sizeof *best);
        best[place].contender = *contender;
    }
    return count;
}

/* Sorts by rank and keeps the first MAX_ROWS that have a spin bin of their own. */
static void rank_leaders(Leaders *all)
{
    for (Leader *leader = all->leaders; leader < all->leaders + all->count; leader++) {
        const Contender *contender = &leader->contender;
        leader->significance = sum_significance(contender->low, contender->level);
        leader->power = contender->low / sqrt(1U << contender->level);
    }
    qsort(all->leaders, all->count, sizeof *all->leaders, by_rank);
    size_t n_kept = 0;
    for (size_t l = 0; l < all->count && n_kept < MAX_ROWS; l++) {
        size_t k = 0;
        while (k < n_kept &&
               spin_of(&all->leaders[k].contender) != spin_of(&all->leaders[l].contender))
            k++;
        if (k == n_kept)
            all->leaders[n_kept++] = all->leaders[l];
    }
    all->count = n_kept;
}

/* Once the result is sure to be full, no level matters below its last row's significance. */
static void raise_floors_to_last_row(Shortlist *list, Leaders *all)
{
    if (all->count < MAX_ROWS)
        return;
    rank_leaders(all);
    if (all->count < MAX_ROWS)
        return;
    const double significance =
        fmin(all->leaders[MAX_ROWS - 1].significance, MONOTONIC_SIGNIFICANCE);
    /* The slack keeps the last row itself clear of rounding in the inverse. */
    const double chance = pow(10, 1e-6 - significance);
    for (uint32_t level = 0; level < N_LEVELS; level++)
        list->floors[level] = fmax(list->floors[level], sum_at_chance(chance, level));
}

void shortlist_prune(Shortlist *list)
{
    if (list->count == 0)
        return;
    if (list->count > LEAST_TO_THIN)
        thin_slots(list);
    prune_slots(list);
    Leaders all = {.count = 0};
    Contender last_of_level[N_LEVELS];
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        const size_t count = best_of_level(all.leaders + all.count, list, level);
        all.count += count;
        last_of_level[level] =
            count == MAX_ROWS ? all.leaders[all.count - 1].contender : (Contender){.low = -1};
        list->floors[level] = fmax(list->floors[level], last_of_level[level].low);
    }
    raise_floors_to_last_row(list, &all);
    size_t n_kept = 0;
    for (size_t c = 0; c < list->count; c++) {
        const Contender *contender = &list->contenders[c];
        if (clears_floor(list, contender) &&
            !surely_beats(&last_of_level[contender->level], contender))
            list->contenders[n_kept++] = *contender;
    }
    list->count = n_kept;
}

void shortlist_rows(RowList *rows, const Shortlist *list, double padded_duration_s)
{
    Leaders all = {.count = 0};
    for (uint32_t level = 0; level < N_LEVELS; level++)
        all.count += best_of_level(all.leaders + all.count, list, level);
    rank_leaders(&all);
    rows->count = all.count;
    for (size_t r = 0; r < all.count; r++) {
        const Leader *leader = &all.leaders[r];
        /* Times the reciprocal, as BRP4 has it: a division can differ in the last digit. */
        rows->rows[r] = (Row){
            .frequency_hz = spin_of(&leader->contender) * (1 / padded_duration_s),
            .orbit = bank_template(list->bank, leader->contender.template_number),
            .power = leader->power,
            .significance = leader->significance,
            .n_harmonics = 1U << leader->contender.level,
        };
    }
}
