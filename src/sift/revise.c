#include "sift/revise.h"

#include "sift/comb.h"

#include <math.h>

void source_set_spin(Source *source, double spin_hz, const Result *result)
{
    const SearchScope scope = search_scope(result);
    const double scale = spin_hz / source->frequency_hz;
    const bool is_inferred = source->flags & SOURCE_INFERRED_SPIN;
    if (!is_inferred && fabs(spin_hz - source->frequency_hz) < fmin(scope.bin_hz, 1e-3 * spin_hz))
        return;
    source->frequency_hz = spin_hz;
    source->observed_frequency_hz *= scale;
    source->flags |= SOURCE_INFERRED_SPIN;
    for (size_t row = 0; row < result->rows.count; row++) {
        const Tone tone = tone_make(&result->rows.rows[row], &scope);
        if (fabs(tone.mean_hz - source->observed_frequency_hz) < 1 / scope.duration_s)
            source->flags &= ~(unsigned)SOURCE_INFERRED_SPIN;
    }
}

/* Chains end at a source that stays. One that would go round is cut. */
static void shorten_chains(uint32_t *joins, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t end = joins[i];
        for (size_t steps = 0; joins[end] != end && end != i && steps < count; steps++)
            end = joins[end];
        joins[i] = joins[end] == end ? end : i;
    }
}

static void count_results_again(SourceList *list, size_t source, const SiftInput *inputs,
                                size_t n_inputs)
{
    list->sources[source].n_results = 0;
    for (size_t input = 0; input < n_inputs; input++) {
        bool is_seen = false;
        for (size_t row = 0; row < inputs[input].result.rows.count; row++)
            is_seen |= list->source_of_row[input * MAX_ROWS + row] == source;
        list->sources[source].n_results += is_seen;
    }
}

void source_list_join(SourceList *list, uint32_t *joins, const SiftInput *inputs, size_t n_inputs)
{
    const uint32_t stays = UINT32_C(1) << 31;
    shorten_chains(joins, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        const Source *part = &list->sources[i];
        Source *whole = &list->sources[joins[i]];
        if (whole == part)
            continue;
        whole->n_rows += part->n_rows;
        whole->n_results = 0;
        whole->low_dm_pc_cm3 = fmin(whole->low_dm_pc_cm3, part->low_dm_pc_cm3);
        whole->high_dm_pc_cm3 = fmax(whole->high_dm_pc_cm3, part->high_dm_pc_cm3);
    }
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        if (joins[i] != i)
            continue;
        list->sources[n_kept] = list->sources[i];
        joins[i] = stays | n_kept++;
    }
    for (size_t input = 0; input < n_inputs; input++) {
        for (size_t row = 0; row < inputs[input].result.rows.count; row++) {
            uint32_t *index = &list->source_of_row[input * MAX_ROWS + row];
            *index = (joins[*index] & stays ? joins[*index] : joins[joins[*index]]) & ~stays;
        }
    }
    list->count = n_kept;
    for (size_t i = 0; i < n_kept; i++)
        if (list->sources[i].n_results == 0)
            count_results_again(list, i, inputs, n_inputs);
}
