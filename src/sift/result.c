#include "sift/stages.h"

#include <math.h>

/* No orbit shifts a frequency by more than about this share. */
static const double MAX_DOPPLER_SHIFT = 5e-3;

static const Tone *strongest_left(const ToneList *list)
{
    const Tone *best = NULL;
    for (size_t i = 0; i < list->count; i++)
        if (!list->is_taken[i] && (!best || list->tones[i].rank > best->rank))
            best = &list->tones[i];
    return best;
}

/* Many orbits fit an isolated pulsar, and noise favours one of them. It is named by the row with no
 * orbit unless an orbit does clearly better. */
static const Tone *prefer_no_orbit(const ToneList *list, const RowList *rows, const Tone *best)
{
    const Tone *plain = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const Tone *tone = &list->tones[i];
        if (!orbit_moves(&rows->rows[i].orbit) && !list->is_taken[i] &&
            tones_agree(best, 1, tone, 1, &list->scope) && (!plain || tone->rank > plain->rank))
            plain = tone;
    }
    return plain && plain->rank > 0.98 * best->rank - 2 ? plain : best;
}

/* Takes the rows that the head explains. If no template fits, the head is only a fragment of the
 * pulsar, so each notable row near it stands in for the head in turn. */
static void take_relatives(ToneList *list, const Tone *head, Ratio ratio, uint32_t group,
                           uint32_t *group_of_row)
{
    const SearchScope *scope = &list->scope;
    const double notable = notable_significance(scope->n_sums);
    const double near_hz = MAX_DOPPLER_SHIFT * head->mean_hz + 2 / scope->duration_s;
    const Tone *fragments[MAX_ROWS] = {head};
    for (size_t n_fragments = 1, next = 0; next < n_fragments; next++) {
        const Comb comb = comb_make(fragments[next], ratio, scope);
        const Comb own = comb_make(fragments[next], (Ratio){1, 1}, scope);
        const double reach_hz = comb.is_notable ? comb_reach_hz(&own, scope) : 0;
        for (size_t i = 0; i < list->count; i++) {
            const Tone *tone = &list->tones[i];
            if (list->is_taken[i] || (fabs(tone->mean_hz - own.head.mean_hz) > reach_hz &&
                                      !comb_explains(&comb, tone, scope)))
                continue;
            list->is_taken[i] = true;
            group_of_row[i] = group;
            if (tone->significance >= notable && fabs(tone->mean_hz - head->mean_hz) < near_hz)
                fragments[n_fragments++] = tone;
        }
    }
}

void sift_result(Sifter *sifter, uint32_t result, uint32_t *group_of_row)
{
    const RowList *rows = &sifter->results[result].input->result.rows;
    ToneList list = {.count = rows->count, .scope = sifter->results[result].scope};
    for (size_t i = 0; i < rows->count; i++)
        list.tones[i] = tone_make(&rows->rows[i], &list.scope);

    for (const Tone *head; (head = strongest_left(&list));) {
        const Ratio ratio = find_fundamental(&list, head);
        const Tone *at_spin =
            ratio.up == ratio.down ? head : find_relative(&list, head, ratio.up, ratio.down);
        const Tone *naming = prefer_no_orbit(&list, rows, at_spin ? at_spin : head);
        const uint32_t index = (uint32_t)sifter->n_groups++;
        Group *group = &sifter->groups[index];
        *group = (Group){
            .spin_hz = head->mean_hz * ratio.up / ratio.down,
            .rank = head->rank,
            .significance = head->significance,
            .result = result,
            .leader = index,
            .head_row = (uint8_t)(head - list.tones),
            .naming_row = (uint8_t)(naming - list.tones),
            .ratio = ratio,
            .flags = at_spin ? 0 : SOURCE_INFERRED_SPIN,
        };
        list.is_taken[group->head_row] = list.is_taken[group->naming_row] = true;
        group_of_row[group->head_row] = group_of_row[group->naming_row] = index;
        take_relatives(&list, head, ratio, index, group_of_row);
    }
    for (size_t i = 0; i < rows->count; i++) {
        const double hz = list.tones[i].mean_hz, spin_hz = sifter->groups[group_of_row[i]].spin_hz;
        const double off_hz = fabs(hz - fmax(round(hz / spin_hz), 1) * spin_hz);
        sifter->results[result].is_on_a_line[i] =
            off_hz < 2 * WANDER * hz + 1 / list.scope.duration_s;
    }
}
