#include "base/memory.h"
#include "sift/stages.h"

#include <math.h>
#include <stdlib.h>

/* A signal is in many beams if it shows at this many places on the sky: at one time, or else in
 * this share of all beams, because in a big survey some pulsars have one frequency by chance. */
enum { MANY_PLACES = 4 };
static const double MANY_BEAMS_SHARE = 0.05;

static const double SAME_PLACE_RAD = PI / 180 / 60, SAME_PULSAR_RAD = PI / 180;

/* A line in another beam bears a source out if it has the first share of its power, or the second
 * if it only lies near. Any other row must be within that factor of it. */
static const double ECHO_SHARE = 0.1, NEAR_ECHO_SHARE = 0.5, ALIKE_FACTOR = 4;

/* Each way from a frequency, at most this many sources are compared, so the work stays linear. */
enum { MAX_COMPARED = 1 << 12 };

typedef struct {
    Sifter *sifter;
    GroupKey *by_spin; /* The sources that stand out in their beams. */
    size_t count;
    GroupKey *rows; /* The strong ones by frequency; `group` is result * MAX_ROWS + row. */
    size_t n_rows;
} Sky;

/* Distinct positions, counted up to MANY_PLACES. */
typedef struct {
    const SiftResult *seen[MANY_PLACES];
    size_t count;
} Places;

static void places_add(Places *places, const SiftResult *result)
{
    if (places->count == MANY_PLACES)
        return;
    for (size_t i = 0; i < places->count; i++)
        if (separation_rad(places->seen[i]->direction, result->direction) < SAME_PLACE_RAD)
            return;
    places->seen[places->count++] = result;
}

bool can_be_one_pulsar(const SiftResult *a, const SiftResult *b)
{
    const bool dms_differ = fabs(a->dm_pc_cm3 - b->dm_pc_cm3) > 5 + 0.15 * fabs(a->dm_pc_cm3);
    return !dms_differ && separation_rad(a->direction, b->direction) < SAME_PULSAR_RAD;
}

/* The range of by_spin that lies within reach of a frequency. */
static void find_range(const Sky *sky, double spin_hz, double reach_hz, size_t limit, size_t *first,
                       size_t *end)
{
    const size_t centre = group_keys_find(sky->by_spin, sky->count, spin_hz);
    *first = group_keys_find(sky->by_spin, sky->count, spin_hz - reach_hz);
    *end = group_keys_find(sky->by_spin, sky->count, spin_hz + reach_hz);
    *first = MAX(*first, centre - MIN(centre, limit));
    *end = MIN(*end, centre + limit);
}

static bool are_at_once(const SiftResult *own, const SiftResult *other)
{
    return fabs(other->start_mjd - own->start_mjd) * 86400 < own->scope.duration_s;
}

static bool is_in_many_beams(const Sky *sky, const Group *leader, double reach_hz)
{
    const SiftResult *own = &sky->sifter->results[leader->result];
    const double enough = MANY_BEAMS_SHARE * (double)sky->sifter->n_beams;
    Places ever = {{own}, 1}, at_once = {{own}, 1};
    size_t first, end, n_seen = 1;
    find_range(sky, leader->spin_hz, reach_hz, MAX_COMPARED, &first, &end);
    for (size_t i = first; i < end; i++) {
        const Group *group = &sky->sifter->groups[sky->by_spin[i].group];
        const SiftResult *result = &sky->sifter->results[group->result];
        if (group->is_settled || result->beam == own->beam)
            continue;
        n_seen++;
        places_add(&ever, result);
        if (are_at_once(own, result))
            places_add(&at_once, result);
    }
    return at_once.count == MANY_PLACES ||
           (ever.count == MANY_PLACES && (double)n_seen >= fmin(enough, MAX_COMPARED));
}

static Tone tone_of(const Sky *sky, const GroupKey *key)
{
    const SiftResult *result = &sky->sifter->results[key->group / MAX_ROWS];
    return tone_make(&result->input->result.rows.rows[key->group % MAX_ROWS], &result->scope);
}

/* A bright source's fractions lie too densely to count by their frequency alone. */
static bool is_echo(const Sky *sky, const GroupKey *key, const Tone *head, bool is_only_near)
{
    const Tone tone = tone_of(sky, key);
    const double share = tone.excess / head->excess;
    if (sky->sifter->results[key->group / MAX_ROWS].is_on_a_line[key->group % MAX_ROWS])
        return share >= (is_only_near ? NEAR_ECHO_SHARE : ECHO_SHARE);
    return !is_only_near && tone.n_harmonics == head->n_harmonics && share < ALIKE_FACTOR &&
           share > 1 / ALIKE_FACTOR;
}

static bool is_echoed(const Sky *sky, const SiftResult *own, const Tone *head, ZapRange range,
                      bool is_only_near)
{
    Places places = {{own}, 1};
    const size_t first = group_keys_find(sky->rows, sky->n_rows, range.low_hz);
    const GroupKey *end = sky->rows + MIN(sky->n_rows, first + MAX_COMPARED);
    for (const GroupKey *key = sky->rows + first; key < end && key->key <= range.high_hz; key++) {
        const SiftResult *result = &sky->sifter->results[key->group / MAX_ROWS];
        if (are_at_once(own, result) && is_echo(sky, key, head, is_only_near))
            places_add(&places, result);
    }
    return places.count == MANY_PLACES;
}

/* Noise decides which row heads a source in each beam, and at what spin, so the rows themselves are
 * compared. A line that wanders leaves other fragments in each beam, on both sides of this one. */
static bool has_rows_in_many_beams(const Sky *sky, const SiftResult *own, const Tone *head)
{
    const double hz = head->mean_hz, bin_hz = 1 / own->scope.duration_s;
    const double wander_hz = WANDER * hz + bin_hz;
    return is_echoed(sky, own, head, (ZapRange){hz - bin_hz, hz + bin_hz}, false) ||
           (is_echoed(sky, own, head, (ZapRange){hz - wander_hz, hz - bin_hz}, true) &&
            is_echoed(sky, own, head, (ZapRange){hz + bin_hz, hz + wander_hz}, true));
}

static void gather(const Sky *sky, Group *leader)
{
    const SiftResult *own = &sky->sifter->results[leader->result];
    const Tone head = group_head(sky->sifter, leader);
    const Comb comb = comb_make(&head, leader->ratio, &own->scope);
    const double reach_hz = comb_reach_hz(&comb, &own->scope);
    leader->is_settled = true;
    const bool is_everywhere =
        is_in_many_beams(sky, leader, reach_hz) || has_rows_in_many_beams(sky, own, &head);
    if (is_everywhere)
        leader->flags |= SOURCE_MANY_BEAMS;

    size_t first, end;
    find_range(sky, leader->spin_hz, reach_hz, is_everywhere ? sky->count : MAX_COMPARED, &first,
               &end);
    for (size_t i = first; i < end; i++) {
        Group *group = &sky->sifter->groups[sky->by_spin[i].group];
        const SiftResult *result = &sky->sifter->results[group->result];
        if (!group->is_settled && result->beam != own->beam &&
            (is_everywhere || can_be_one_pulsar(own, result))) {
            group->is_settled = true;
            group->leader = leader->leader;
        }
    }
}

static bool stands_out(const Sifter *sifter, size_t index)
{
    const Group *group = &sifter->groups[index];
    return group->leader == index &&
           group->significance >= notable_significance(sifter->results[group->result].n_beam_sums);
}

/* Rows of which noise puts one within WANDER of a frequency in about one beam in a thousand. Counts
 * them if `keys` is NULL. */
static size_t list_strong_rows(GroupKey *keys, const Sifter *sifter)
{
    size_t count = 0;
    for (uint32_t r = 0; r < sifter->n_results && sifter->n_beams >= MANY_PLACES; r++) {
        const SiftResult *result = &sifter->results[r];
        const RowList *list = &result->input->result.rows;
        const double least = log10(result->n_beam_sums * WANDER) + 3;
        for (uint32_t row = 0; row < list->count; row++) {
            if (list->rows[row].significance >= least && keys)
                keys[count] = (GroupKey){tone_make(&list->rows[row], &result->scope).mean_hz,
                                         r * MAX_ROWS + row};
            count += list->rows[row].significance >= least;
        }
    }
    return count;
}

Status sift_sky(Sifter *sifter, Error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < sifter->n_groups; i++)
        count += sifter->groups[i].is_detection = stands_out(sifter, i);
    const size_t n_rows = list_strong_rows(NULL, sifter);
    GroupKey *by_rank = allocate(2 * count + n_rows, sizeof(GroupKey), err);
    if (!by_rank)
        return STATUS_NO_MEMORY;
    Sky sky = {.sifter = sifter,
               .by_spin = by_rank + count,
               .rows = by_rank + 2 * count,
               .n_rows = n_rows};
    list_strong_rows(sky.rows, sifter);
    group_keys_sort(sky.rows, n_rows);
    for (uint32_t i = 0; i < sifter->n_groups; i++) {
        if (!sifter->groups[i].is_detection)
            continue;
        sifter->groups[i].is_settled = false;
        by_rank[sky.count] = (GroupKey){-sifter->groups[i].rank, i};
        sky.by_spin[sky.count++] = (GroupKey){sifter->groups[i].spin_hz, i};
    }
    group_keys_sort(by_rank, count);
    group_keys_sort(sky.by_spin, count);
    for (size_t i = 0; i < count && sifter->n_beams > 1; i++)
        if (!sifter->groups[by_rank[i].group].is_settled)
            gather(&sky, &sifter->groups[by_rank[i].group]);
    free(by_rank);
    return STATUS_OK;
}
