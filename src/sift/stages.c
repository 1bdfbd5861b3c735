#include "sift/stages.h"

#include <stdlib.h>
#include <string.h>

static int compare_keys(const void *left, const void *right)
{
    const GroupKey *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->group, b->group);
}

void group_keys_sort(GroupKey *keys, size_t count)
{
    qsort(keys, count, sizeof *keys, compare_keys);
}

size_t group_keys_find(const GroupKey *keys, size_t count, double key)
{
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (keys[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Observation result_observation(const ResultFacts *facts)
{
    Observation observation = {.sample_time_s = 1, .n_samples = 1};
    if (!facts->present)
        return observation;
    observation.ra_deg = sexagesimal_unpack(facts->ra_hhmmss) * 15;
    observation.dec_deg = sexagesimal_unpack(facts->dec_ddmmss);
    observation.start = mjd_from_days(facts->start_mjd);
    observation.sample_time_s = facts->duration_s;
    observation.barycentred = strcmp(facts->site, BARYCENTRE_SITE) == 0;
    snprintf(observation.telescope, sizeof observation.telescope, "%s", facts->site);
    return observation;
}

Tone group_head(const Sifter *sifter, const Group *group)
{
    const SiftResult *result = &sifter->results[group->result];
    return tone_make(&result->input->result.rows.rows[group->head_row], &result->scope);
}
