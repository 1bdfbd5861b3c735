#include "base/memory.h"
#include "sift/sightings.h"
#include "sift/stages.h"

#include <math.h>
#include <stdlib.h>

static const double SAME_PULSAR_RAD = PI / 180;

/* Each way from a frequency, at most this many sources are compared, so the work stays linear. */
enum { MAX_COMPARED = 1 << 12 };

typedef struct {
    Sifter *sifter;
    GroupKey *by_rank, *by_spin; /* The sources that stand out in their beams. */
    size_t count;
    Sightings sightings;
} Sky;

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

static Sighting sighting_of(const SiftResult *result, const Tone *tone, bool is_on_a_line)
{
    return (Sighting){tone->mean_hz, (float)fmin(tone->excess, 1e30), (float)result->dm_pc_cm3,
                      result->beam,  (uint8_t)tone->n_harmonics,      is_on_a_line};
}

static void gather(Sky *sky, Group *leader)
{
    const SiftResult *own = &sky->sifter->results[leader->result];
    const Tone head = group_head(sky->sifter, leader);
    const Comb comb = comb_make(&head, leader->ratio, &own->scope);
    const Suspect suspect = {sighting_of(own, &head, true), leader->spin_hz,
                             .reach_hz = comb_reach_hz(&comb, &own->scope)};
    leader->is_settled = true;
    const bool is_everywhere = sightings_show_interference(&sky->sightings, &suspect);
    if (is_everywhere)
        leader->flags |= SOURCE_MANY_BEAMS;

    size_t first, end;
    find_range(sky, leader->spin_hz, suspect.reach_hz, is_everywhere ? sky->count : MAX_COMPARED,
               &first, &end);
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

static double hidden_excess(const SiftResult *result)
{
    const RowList *list = &result->input->result.rows;
    if (list->count < MAX_ROWS ||
        result->floor_significance < notable_significance(result->n_beam_sums))
        return 0;
    return tone_make(&list->rows[MAX_ROWS - 1], &result->scope).excess;
}

/* A beam's results come by DM. */
static void describe_beams(SkyBeam *beams, const Sifter *sifter)
{
    for (size_t r = 0; r < sifter->n_results; r++) {
        const SiftResult *result = &sifter->results[r];
        const double *direction = result->direction;
        SkyBeam *beam = &beams[result->beam];
        if (r == 0 || result[-1].beam != result->beam)
            *beam = (SkyBeam){{direction[0], direction[1], direction[2]},
                              result->start_mjd,
                              result->scope.duration_s,
                              .low_dm_pc_cm3 = result->dm_pc_cm3,
                              .hidden_excess = INFINITY};
        beam->high_dm_pc_cm3 = result->dm_pc_cm3;
        beam->hidden_excess = fmin(beam->hidden_excess, hidden_excess(result));
    }
}

/* Rows of which noise puts one within WANDER of a frequency in about one beam in a thousand. */
static Status enter_strong_rows(Sightings *sightings, const SiftResult *result, Error *err)
{
    const RowList *list = &result->input->result.rows;
    const double least = log10(result->n_beam_sums * WANDER) + 3;
    for (size_t row = 0; row < list->count; row++) {
        if (list->rows[row].significance < least)
            continue;
        const Tone tone = tone_make(&list->rows[row], &result->scope);
        TRY(sightings_add(sightings, sighting_of(result, &tone, result->is_on_a_line[row]), err));
    }
    return STATUS_OK;
}

/* A source counts at its spin too, where it may have no row. */
static Status enter_sightings(Sky *sky, Error *err)
{
    const Sifter *sifter = sky->sifter;
    for (size_t r = 0; r < sifter->n_results && sifter->n_beams >= MANY_BEAMS; r++)
        TRY(enter_strong_rows(&sky->sightings, &sifter->results[r], err));
    for (size_t i = 0; i < sky->count; i++) {
        const Group *group = &sifter->groups[sky->by_spin[i].group];
        Tone head = group_head(sifter, group);
        head.mean_hz = group->spin_hz;
        TRY(sightings_add(&sky->sightings,
                          sighting_of(&sifter->results[group->result], &head, true), err));
    }
    return sightings_index(&sky->sightings, err);
}

static Status join_beams(Sky *sky, Error *err)
{
    Group *groups = sky->sifter->groups;
    for (uint32_t i = 0; i < sky->sifter->n_groups; i++) {
        if (!groups[i].is_detection)
            continue;
        groups[i].is_settled = false;
        sky->by_rank[sky->count] = (GroupKey){-groups[i].rank, i};
        sky->by_spin[sky->count++] = (GroupKey){groups[i].spin_hz, i};
    }
    group_keys_sort(sky->by_rank, sky->count);
    group_keys_sort(sky->by_spin, sky->count);
    TRY(enter_sightings(sky, err));
    for (size_t i = 0; i < sky->count; i++)
        if (!groups[sky->by_rank[i].group].is_settled)
            gather(sky, &groups[sky->by_rank[i].group]);
    return STATUS_OK;
}

Status sift_sky(Sifter *sifter, Error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < sifter->n_groups; i++)
        count += sifter->groups[i].is_detection = stands_out(sifter, i);
    if (sifter->n_beams < 2)
        return STATUS_OK;
    GroupKey *keys = allocate(2 * count, sizeof *keys, err);
    SkyBeam *beams = allocate(sifter->n_beams, sizeof *beams, err);
    Status status = STATUS_NO_MEMORY;
    if (keys && beams) {
        describe_beams(beams, sifter);
        Sky sky = {sifter, keys, keys + count,
                   .sightings = {.beams = beams, .n_beams = sifter->n_beams}};
        status = join_beams(&sky, err);
        sightings_free(&sky.sightings);
    }
    free(keys);
    free(beams);
    return status;
}
