#include "base/memory.h"
#include "pointing/merge.h"
#include "sift/stages.h"

#include <math.h>
#include <stdlib.h>

/* The widest receivers' beams lie within the first of each other. */
static const double AT_ONCE_RAD = 3 * PI / 180, OTHER_DATE_RAD = PI / 180;
/* However few its turns, a harmonic must fit to this share of its frequency. */
static const double HARMONIC_WINDOW = 2e-3;

/* Each way from a frequency, at most this many are compared, so the work stays linear. */
enum { MAX_COMPARED = 1 << 13 };

typedef struct {
    Merge *merge;
    BeamCandidate *candidates;
    GroupKey *by_frequency;
    Sightings sightings;
    uint32_t *last;    /* For each leader: the end of its list. */
    uint32_t *seen_by; /* For each survey: the leader that has a candidate there, plus 1. */
} Joiner;

typedef bool JoinTest(const Joiner *joiner, const BeamCandidate *leader,
                      const BeamCandidate *other);

static const MergedSurvey *survey_of(const Joiner *joiner, const BeamCandidate *candidate)
{
    return &joiner->merge->surveys[candidate->survey];
}

static Sighting sighting_of(const Joiner *joiner, const BeamCandidate *candidate)
{
    const double excess = fmin(fmax(M_LN10 * candidate->single_trial_significance, 1), 1e30);
    return (Sighting){candidate->observed_hz,
                      (float)excess,
                      (float)fmin(fabs(candidate->dm_pc_cm3), 1e30),
                      survey_of(joiner, candidate)->beam,
                      (uint8_t)fmin(candidate->n_harmonics, UINT8_MAX),
                      .is_on_a_line = true};
}

/* Its fold has passed the survey's tests. */
static bool is_dispersed(const Joiner *joiner, const BeamCandidate *candidate)
{
    return survey_of(joiner, candidate)->tests_dispersion && !isnan(candidate->fold_snr) &&
           candidate->significance >= SIGNIFICANT && !(candidate->flags & SOURCE_INTERFERENCE);
}

static bool dms_agree(const BeamCandidate *leader, const BeamCandidate *other)
{
    return fabs(leader->dm_pc_cm3 - other->dm_pc_cm3) <=
           dm_tolerance(leader->dm_pc_cm3, leader->frequency_hz);
}

static bool is_same_interference(const Joiner *joiner, const BeamCandidate *leader,
                                 const BeamCandidate *other)
{
    return !is_dispersed(joiner, other) ||
           (is_dispersed(joiner, leader) && dms_agree(leader, other));
}

static bool is_in_many_beams(const Joiner *joiner, const BeamCandidate *leader,
                             const BeamCandidate *other)
{
    (void)joiner;
    (void)leader;
    return other->flags & SOURCE_MANY_BEAMS;
}

/* Each survey has told its own sources apart. */
static bool shares_a_survey(const Joiner *joiner, const BeamCandidate *leader,
                            const BeamCandidate *other)
{
    for (; other; other = merge_next(joiner->merge, other))
        if (joiner->seen_by[other->survey] == leader->leader + 1)
            return true;
    return false;
}

/* In a range of DMs beside its own, a source is strongest at the edge. */
static bool is_same_at_once(const Joiner *joiner, const BeamCandidate *leader,
                            const BeamCandidate *other)
{
    const MergedSurvey *own = survey_of(joiner, leader), *its = survey_of(joiner, other);
    const bool is_in_range =
        leader->dm_pc_cm3 >= its->sky.low_dm_pc_cm3 && leader->dm_pc_cm3 <= its->sky.high_dm_pc_cm3;
    return beams_are_at_once(&own->sky, &its->sky) &&
           (dms_agree(leader, other) ||
            (!is_in_range && is_same_interference(joiner, leader, other))) &&
           separation_rad(own->sky.direction, its->sky.direction) < AT_ONCE_RAD &&
           !shares_a_survey(joiner, leader, other);
}

static bool is_same_on_another_date(const Joiner *joiner, const BeamCandidate *leader,
                                    const BeamCandidate *other)
{
    const SkyBeam *own = &survey_of(joiner, leader)->sky, *its = &survey_of(joiner, other)->sky;
    if (other->significance < SIGNIFICANT || other->flags & SOURCE_INTERFERENCE ||
        !dms_agree(leader, other) ||
        separation_rad(own->direction, its->direction) >= OTHER_DATE_RAD)
        return false;
    for (; leader; leader = merge_next(joiner->merge, leader))
        if (beams_are_at_once(&survey_of(joiner, leader)->sky, its))
            return false;
    return true;
}

static void claim_surveys(const Joiner *joiner, const BeamCandidate *first, uint32_t leader)
{
    for (; first; first = merge_next(joiner->merge, first))
        joiner->seen_by[first->survey] = leader + 1;
}

/* Takes in the weaker sources within reach that pass the test, the nearest in frequency first. */
static void gather(const Joiner *joiner, uint32_t leader, double hz, double reach_hz, JoinTest test)
{
    BeamCandidate *candidates = joiner->candidates;
    const GroupKey *keys = joiner->by_frequency;
    const size_t count = joiner->merge->n_candidates;
    size_t above = group_keys_find(keys, count, hz), below = above;
    for (size_t n_compared = 0; n_compared < (size_t)2 * MAX_COMPARED; n_compared++) {
        const double up_hz = above < count ? keys[above].key - hz : INFINITY;
        const double down_hz = below > 0 ? hz - keys[below - 1].key : INFINITY;
        if (!(fmin(up_hz, down_hz) <= reach_hz) || (above == count && below == 0))
            break;
        const uint32_t other = keys[below == 0 || up_hz < down_hz ? above++ : --below].group;
        if (other <= leader || candidates[other].leader != other ||
            !test(joiner, &candidates[leader], &candidates[other]))
            continue;
        claim_surveys(joiner, &candidates[other], leader);
        for (uint32_t i = other; i != NO_CANDIDATE; i = candidates[i].next)
            candidates[i].leader = leader;
        candidates[joiner->last[leader]].next = other;
        joiner->last[leader] = joiner->last[other];
    }
}

static double bin_hz_of(const Joiner *joiner, const BeamCandidate *candidate)
{
    return 1 / survey_of(joiner, candidate)->sky.duration_s;
}

static void join_at_its_spin(Joiner *joiner, BeamCandidate *leader)
{
    const double hz = leader->observed_hz;
    const Suspect suspect = {sighting_of(joiner, leader), hz,
                             bin_hz_of(joiner, leader) + 2 * leader->sweep * hz,
                             is_dispersed(joiner, leader)};
    if (leader->significance > 0 && sightings_show_interference(&joiner->sightings, &suspect)) {
        leader->flags |= SOURCE_MANY_BEAMS;
        gather(joiner, leader->leader, hz, suspect.reach_hz, is_same_interference);
    } else if (leader->significance > 0) {
        gather(joiner, leader->leader, hz, suspect.reach_hz, is_same_at_once);
    }
}

/* Those of a line that wanders. */
static void join_fragments(Joiner *joiner, BeamCandidate *leader)
{
    if (leader->flags & SOURCE_MANY_BEAMS)
        gather(joiner, leader->leader, leader->observed_hz, WANDER * leader->observed_hz,
               is_in_many_beams);
}

/* Where a source is faint, a survey may name it by another harmonic. */
static void join_harmonics(Joiner *joiner, BeamCandidate *leader)
{
    static const Ratio ratios[] = {{2, 1}, {3, 1}, {4, 1}, {5, 1}, {6, 1}, {7, 1},
                                   {8, 1}, {1, 2}, {1, 3}, {1, 4}, {3, 2}, {2, 3}};
    for (size_t i = 0; i < COUNT_OF(ratios) && leader->significance >= SIGNIFICANT; i++) {
        const double scale = (double)ratios[i].up / ratios[i].down,
                     hz = scale * leader->observed_hz;
        const double reach_hz = 0.5 * (1 + scale) * bin_hz_of(joiner, leader) + leader->sweep * hz;
        gather(joiner, leader->leader, hz, fmin(reach_hz, HARMONIC_WINDOW * hz), is_same_at_once);
    }
}

/* The Earth's motion is a twelfth of the room that is left for an orbit's. */
static void join_dates(Joiner *joiner, BeamCandidate *leader)
{
    if (leader->significance >= SIGNIFICANT && !(leader->flags & SOURCE_INTERFERENCE))
        gather(joiner, leader->leader, leader->observed_hz, ORBIT_WINDOW * leader->observed_hz,
               is_same_on_another_date);
}

static Status index_candidates(Joiner *joiner, Error *err)
{
    const size_t count = joiner->merge->n_candidates;
    for (uint32_t i = 0; i < count; i++) {
        BeamCandidate *candidate = &joiner->candidates[i];
        candidate->leader = joiner->last[i] = i;
        joiner->by_frequency[i] = (GroupKey){candidate->observed_hz, i};
        if (candidate->significance > 0)
            TRY(sightings_add(&joiner->sightings, sighting_of(joiner, candidate), err));
    }
    group_keys_sort(joiner->by_frequency, count);
    return sightings_index(&joiner->sightings, err);
}

static void order_lists(const Joiner *joiner)
{
    BeamCandidate *candidates = joiner->candidates;
    for (uint32_t i = 0; i < joiner->merge->n_candidates; i++) {
        const uint32_t leader = candidates[i].leader;
        candidates[i].next = NO_CANDIDATE;
        if (leader != i)
            candidates[joiner->last[leader]].next = i;
        joiner->last[leader] = i;
    }
}

static Status join(Joiner *joiner, const Caller *caller, Error *err)
{
    static void (*const steps[])(Joiner *, BeamCandidate *) = {join_at_its_spin, join_fragments,
                                                               join_harmonics, join_dates};
    const size_t count = joiner->merge->n_candidates, n_steps = COUNT_OF(steps);
    TRY(index_candidates(joiner, err));
    for (size_t step = 0; step < n_steps; step++) {
        for (uint32_t i = 0; i < count; i++) {
            if (joiner->candidates[i].leader != i)
                continue;
            TRY(report_progress(caller, "Joining the beams",
                                (double)(step * count + i) / (double)(n_steps * count), err));
            claim_surveys(joiner, &joiner->candidates[i], i);
            steps[step](joiner, &joiner->candidates[i]);
        }
    }
    order_lists(joiner);
    return STATUS_OK;
}

Status merge_join_candidates(Merge *merge, const Caller *caller, Error *err)
{
    Joiner joiner = {
        .merge = merge,
        .candidates = merge->candidates,
        .by_frequency = allocate(merge->n_candidates, sizeof(GroupKey), err),
        .sightings = {.beams = merge->beams, .n_beams = merge->n_beams},
        .last = allocate(merge->n_candidates, sizeof(uint32_t), err),
        .seen_by = allocate(merge->n_surveys, sizeof(uint32_t), err),
    };
    const Status status = joiner.by_frequency && joiner.last && joiner.seen_by
                              ? join(&joiner, caller, err)
                              : STATUS_NO_MEMORY;
    sightings_free(&joiner.sightings);
    free(joiner.by_frequency);
    free(joiner.last);
    free(joiner.seen_by);
    return status;
}
