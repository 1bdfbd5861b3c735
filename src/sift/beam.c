#include "base/memory.h"
#include "sift/stages.h"

#include <math.h>
#include <stdlib.h>

/* How many strangers a search around one frequency may pass, which keeps the work linear. */
enum { FAINT_PATIENCE = 12, NOTABLE_PATIENCE = 64 };

/* The ratios at which a source may show at other DMs. A faint one is tried at the first few. */
static const Ratio ratios[] = {{1, 1}, {2, 1}, {1, 2}, {3, 1}, {1, 3}, {4, 1},
                               {1, 4}, {3, 2}, {2, 3}, {5, 1}, {1, 5}, {6, 1},
                               {1, 6}, {7, 1}, {1, 7}, {8, 1}, {1, 8}};
enum { N_FAINT_RATIOS = 3 };

/* At DM 0, a source this nearly as strong counts as strongest. */
static const double AS_STRONG = 0.98;

/* A second peak in DM is another source if it is no mere side lobe, and if the signal between the
 * two falls to this share of it. */
static const double SIDE_LOBE = 0.1, VALLEY = 0.33;

/* Groups in order of spin frequency. */
typedef struct {
    GroupKey *keys;
    size_t count;
} SpinIndex;

typedef struct {
    Sifter *sifter;
    SpinIndex all, notable;
    GroupKey *matches; /* Of the current leader, keyed by result. */
    size_t n_matches;
    bool has_many_dms;
} Beam;

static bool is_notable(const Sifter *sifter, const Group *group)
{
    return group->significance >= notable_significance(sifter->results[group->result].scope.n_sums);
}

static bool is_explained(const Beam *beam, const Comb *comb, const Group *group)
{
    const Tone head = group_head(beam->sifter, group);
    return comb_explains(comb, &head, &beam->sifter->results[group->result].scope);
}

/* Notable groups may be fragments of a smeared source, so they are sought further off, and taken
 * at the spin itself without a test. */
static void match_around(Beam *beam, const SpinIndex *index, const Group *leader, const Comb *comb,
                         Ratio ratio)
{
    const SearchScope *scope = &beam->sifter->results[leader->result].scope;
    const bool is_wide = index == &beam->notable, takes_all = is_wide && ratio.up == ratio.down;
    const double scale = (double)ratio.up / ratio.down, centre_hz = leader->spin_hz * scale;
    const double reach_hz =
        (is_wide ? comb_reach_hz(comb, scope) : 1.5 / scope->duration_s) * fmax(scale, 1);
    const size_t centre = group_keys_find(index->keys, index->count, centre_hz);
    for (int upward = 0; upward < 2; upward++) {
        int patience = comb->is_notable ? NOTABLE_PATIENCE : FAINT_PATIENCE;
        for (size_t step = 0; step < (upward ? index->count - centre : centre); step++) {
            const GroupKey *near = &index->keys[upward ? centre + step : centre - 1 - step];
            if (fabs(near->key - centre_hz) > reach_hz)
                break;
            Group *group = &beam->sifter->groups[near->group];
            if (!group->is_settled && group->result != leader->result &&
                (takes_all || is_explained(beam, comb, group))) {
                group->is_settled = true;
                beam->matches[beam->n_matches++] = (GroupKey){group->result, near->group};
            } else if (!takes_all && --patience == 0) {
                break;
            }
        }
    }
}

/* Joins the matches on one side of the leader's DM, walking away from it, up to any second peak. */
static void join_side(const Beam *beam, const Group *leader, int direction)
{
    const SiftResult *results = beam->sifter->results;
    uint32_t at = leader->result;
    double valley = leader->significance, level = valley; /* `level` is the best at this DM. */
    bool is_past_valley = false;
    for (size_t step = 0; step < beam->n_matches; step++) {
        const GroupKey *match = &beam->matches[direction > 0 ? step : beam->n_matches - 1 - step];
        Group *group = &beam->sifter->groups[match->group];
        if ((group->result > leader->result) != (direction > 0))
            continue;
        const double dm = results[group->result].dm_pc_cm3, dm_before = results[at].dm_pc_cm3;
        if (fabs(dm - dm_before) > 0) {
            valley = fmin(valley, level);
            level = 0;
            const SiftResult *skipped = &results[(at + group->result) / 2];
            if (skipped->dm_pc_cm3 != dm && skipped->dm_pc_cm3 != dm_before)
                valley = fmin(valley, skipped->floor_significance);
        }
        at = group->result;
        level = fmax(level, group->significance);
        is_past_valley |= group->significance > SIDE_LOBE * leader->significance &&
                          group->significance * VALLEY > valley &&
                          group->significance > notable_significance(results[at].n_beam_sums);
        if (is_past_valley)
            group->is_settled = false;
        else
            group->leader = leader->leader;
    }
}

/* At a wrong DM a bright pulse looks broad, yet keeps a few high harmonics, for which its head
 * there cannot account. Its comb at the best DM can. A result's groups follow one another, best
 * first. */
static void join_remnants(const Beam *beam, const Group *leader, const Comb *comb,
                          const Group *smeared)
{
    Sifter *sifter = beam->sifter;
    const SearchScope *scope = &sifter->results[smeared->result].scope;
    for (size_t i = (size_t)(smeared - sifter->groups) + 1; i < sifter->n_groups; i++) {
        Group *group = &sifter->groups[i];
        if (group->result != smeared->result || !is_notable(sifter, group))
            break;
        if (group->is_settled || group->significance > SIDE_LOBE * smeared->significance)
            continue;
        const Tone head = group_head(sifter, group);
        if (comb_meets(comb, &head, scope) && comb_explains(comb, &head, scope)) {
            group->is_settled = true;
            group->leader = leader->leader;
        }
    }
}

static bool is_strong_at_zero_dm(const Beam *beam, const Group *group, const Group *leader)
{
    return group->leader == leader->leader &&
           group->significance >= AS_STRONG * leader->significance &&
           fabs(beam->sifter->results[group->result].dm_pc_cm3) < ZERO_DM_PC_CM3;
}

static void gather(Beam *beam, Group *leader)
{
    const Tone head = group_head(beam->sifter, leader);
    const Comb comb = comb_make(&head, leader->ratio, &beam->sifter->results[leader->result].scope);
    leader->is_settled = true;
    beam->n_matches = 0;
    for (size_t i = 0; i < (comb.is_notable ? COUNT_OF(ratios) : N_FAINT_RATIOS); i++) {
        match_around(beam, &beam->all, leader, &comb, ratios[i]);
        if (comb.is_notable)
            match_around(beam, &beam->notable, leader, &comb, ratios[i]);
    }
    group_keys_sort(beam->matches, beam->n_matches);
    join_side(beam, leader, -1);
    join_side(beam, leader, 1);

    bool is_zero_dm = is_strong_at_zero_dm(beam, leader, leader);
    for (size_t i = 0; i < beam->n_matches; i++) {
        const Group *match = &beam->sifter->groups[beam->matches[i].group];
        is_zero_dm |= is_strong_at_zero_dm(beam, match, leader);
        if (comb.is_notable && match->leader == leader->leader)
            join_remnants(beam, leader, &comb, match);
    }
    if (is_zero_dm && beam->has_many_dms)
        leader->flags |= SOURCE_ZERO_DM;
}

static bool has_dm_above_zero(const Sifter *sifter, uint32_t result)
{
    const uint32_t beam = sifter->results[result].beam;
    for (; result < sifter->n_results && sifter->results[result].beam == beam; result++)
        if (sifter->results[result].dm_pc_cm3 >= ZERO_DM_PC_CM3)
            return true;
    return false;
}

Status sift_beam(Sifter *sifter, size_t first, size_t end, Error *err)
{
    const size_t count = end - first;
    GroupKey *by_rank = allocate(4 * count, sizeof(GroupKey), err);
    if (!by_rank)
        return STATUS_NO_MEMORY;
    Beam beam = {
        .sifter = sifter,
        .all = {by_rank + count, count},
        .notable = {by_rank + 2 * count, 0},
        .matches = by_rank + 3 * count,
        .has_many_dms = has_dm_above_zero(sifter, sifter->groups[first].result),
    };
    for (size_t i = 0; i < count; i++) {
        const uint32_t group = (uint32_t)(first + i);
        by_rank[i] = (GroupKey){-sifter->groups[group].significance, group};
        beam.all.keys[i] = (GroupKey){sifter->groups[group].spin_hz, group};
    }
    group_keys_sort(by_rank, count);
    group_keys_sort(beam.all.keys, count);
    for (size_t i = 0; i < count; i++)
        if (is_notable(sifter, &sifter->groups[beam.all.keys[i].group]))
            beam.notable.keys[beam.notable.count++] = beam.all.keys[i];
    for (size_t i = 0; i < count; i++)
        if (!sifter->groups[by_rank[i].group].is_settled)
            gather(&beam, &sifter->groups[by_rank[i].group]);
    free(by_rank);
    return STATUS_OK;
}
