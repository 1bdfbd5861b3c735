#include "base/memory.h"
#include "sift/stages.h"

#include <math.h>
#include <stdlib.h>

/* For each source, so that the work stays linear. */
enum { MAX_COMPARED = 1 << 12 };
static const uint32_t NO_GROUP = UINT32_MAX;

typedef struct {
    Sifter *sifter;
    GroupKey *by_rank, *by_spin; /* The sources that can be joined. Spins are barycentric. */
    size_t count;
    uint32_t *next_detection; /* For each group: a list that starts at its source's leader. */
    uint32_t *seen_by;        /* For each date: the leader that last looked, plus 1. */
} Days;

static const SiftResult *result_of(const Days *days, uint32_t group)
{
    return &days->sifter->results[days->sifter->groups[group].result];
}

static bool shares_a_date(const Days *days, uint32_t leader, uint32_t other)
{
    for (; other != NO_GROUP; other = days->next_detection[other])
        if (days->seen_by[result_of(days, other)->date] == leader + 1)
            return true;
    return false;
}

static void claim_dates(const Days *days, uint32_t leader, uint32_t first)
{
    for (; first != NO_GROUP; first = days->next_detection[first])
        days->seen_by[result_of(days, first)->date] = leader + 1;
}

static double barycentric_hz(const Days *days, uint32_t group)
{
    return days->sifter->groups[group].spin_hz / result_of(days, group)->motion.rate;
}

/* The nearest in frequency come first, and two that were seen at one time are two pulsars. */
static void gather(const Days *days, uint32_t leader)
{
    Group *groups = days->sifter->groups;
    const double spin_hz = barycentric_hz(days, leader);
    groups[leader].is_settled = true;
    claim_dates(days, leader, leader);
    size_t above = group_keys_find(days->by_spin, days->count, spin_hz), below = above;
    for (size_t n_compared = 0; n_compared < MAX_COMPARED; n_compared++) {
        const double up_hz = above < days->count ? days->by_spin[above].key - spin_hz : INFINITY;
        const double down_hz = below > 0 ? spin_hz - days->by_spin[below - 1].key : INFINITY;
        if (!(fmin(up_hz, down_hz) <= ORBIT_WINDOW * spin_hz))
            break;
        const uint32_t other = days->by_spin[up_hz < down_hz ? above++ : --below].group;
        if (groups[other].is_settled ||
            !can_be_one_pulsar(result_of(days, leader), result_of(days, other)) ||
            shares_a_date(days, leader, other))
            continue;
        groups[other].is_settled = true;
        groups[other].leader = leader;
        claim_dates(days, leader, other);
    }
}

static void index_sources(Days *days)
{
    Group *groups = days->sifter->groups;
    for (uint32_t i = 0; i < days->sifter->n_groups; i++)
        days->next_detection[i] = NO_GROUP;
    for (uint32_t i = 0; i < days->sifter->n_groups; i++) {
        const uint32_t leader = groups[i].leader;
        const SiftResult *result = result_of(days, i);
        if (!groups[i].is_detection)
            continue;
        if (leader != i) {
            days->next_detection[i] = days->next_detection[leader];
            days->next_detection[leader] = i;
        } else if (!(groups[i].flags & SOURCE_INTERFERENCE) && !isnan(result->dm_pc_cm3) &&
                   !(result->motion.lacks & (LACKS_DATE | LACKS_POSITION))) {
            groups[i].is_settled = false;
            days->by_rank[days->count] = (GroupKey){-groups[i].rank, i};
            days->by_spin[days->count++] = (GroupKey){barycentric_hz(days, i), i};
        }
    }
    group_keys_sort(days->by_rank, days->count);
    group_keys_sort(days->by_spin, days->count);
}

Status sift_days(Sifter *sifter, Error *err)
{
    if (sifter->n_dates < 2)
        return STATUS_OK;
    size_t most = 0;
    for (size_t i = 0; i < sifter->n_groups; i++)
        most += sifter->groups[i].is_detection;
    GroupKey *keys = allocate(2 * most, sizeof *keys, err);
    uint32_t *numbers = allocate(sifter->n_groups + sifter->n_dates, sizeof *numbers, err);
    if (keys && numbers) {
        Days days = {sifter, keys, keys + most, 0, numbers, numbers + sifter->n_groups};
        index_sources(&days);
        for (size_t i = 0; i < days.count; i++)
            if (!sifter->groups[days.by_rank[i].group].is_settled)
                gather(&days, days.by_rank[i].group);
    }
    const Status status = keys && numbers ? STATUS_OK : STATUS_NO_MEMORY;
    free(keys);
    free(numbers);
    return status;
}
