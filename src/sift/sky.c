#include "base/memory.h"
#include "sift/stages.h"

#include <math.h>
#include <stdlib.h>

/* A signal is in many beams if it shows at this many places on the sky: at one time, or else in
 * this share of all beams, because in a big survey some pulsars have one frequency by chance. */
enum { MANY_PLACES = 4 };
static const double MANY_BEAMS_SHARE = 0.05;

static const double SAME_PLACE_RAD = PI / 180 / 60, SAME_PULSAR_RAD = PI / 180;

/* Each way from a frequency, at most this many sources are compared, so the work stays linear. */
enum { MAX_COMPARED = 1 << 12 };

typedef struct {
    Sifter *sifter;
    GroupKey *by_spin; /* The sources that stand out in their beams. */
    size_t count;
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
        if (fabs(result->start_mjd - own->start_mjd) * 86400 < own->scope.duration_s)
            places_add(&at_once, result);
    }
    return at_once.count == MANY_PLACES ||
           (ever.count == MANY_PLACES && (double)n_seen >= fmin(enough, MAX_COMPARED));
}

static void gather(const Sky *sky, Group *leader)
{
    const SiftResult *own = &sky->sifter->results[leader->result];
    const Tone head = group_head(sky->sifter, leader);
    const Comb comb = comb_make(&head, leader->ratio, &own->scope);
    const double reach_hz = comb_reach_hz(&comb, &own->scope);
    leader->is_settled = true;
    const bool is_everywhere = is_in_many_beams(sky, leader, reach_hz);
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

Status sift_sky(Sifter *sifter, Error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < sifter->n_groups; i++)
        count += sifter->groups[i].is_detection = stands_out(sifter, i);
    GroupKey *by_rank = allocate(2 * count, sizeof(GroupKey), err);
    if (!by_rank)
        return STATUS_NO_MEMORY;
    Sky sky = {.sifter = sifter, .by_spin = by_rank + count};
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
