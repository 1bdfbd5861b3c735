#include "top_list.h"

#include "check.h"
#include "formats/result_file.h"
#include "model/statistics.h"

#include <stdlib.h>
#include <string.h>

TopList top_list_make(double false_alarm, uint32_t n_bins, uint32_t n_spins)
{
    TopList list = {.n_spins = n_spins};
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        list.thresholds[level] = sum_at_chance(single_bin_chance(false_alarm, n_bins), level);
        list.slots[level] = test_memory(n_spins + 1, sizeof(TopSlot));
    }
    return list;
}

void top_list_offer(TopList *list, uint32_t template_number, uint32_t index, uint32_t level,
                    double sum)
{
    const uint32_t spin = spin_bin(index, level);
    CHECK(spin < list->n_spins);
    TopSlot *slot = &list->slots[level][spin];
    if (sum > list->thresholds[level] &&
        (sum > slot->sum || (sum == slot->sum && template_number < slot->template_number)))
        *slot = (TopSlot){sum, 0, template_number, spin, level};
}

static int by_sum(const void *left, const void *right)
{
    const TopSlot *a = left, *b = right;
    if (a->sum != b->sum)
        return a->sum > b->sum ? -1 : 1;
    if (a->template_number != b->template_number)
        return a->template_number < b->template_number ? -1 : 1;
    return (int)a->spin - (int)b->spin;
}

static double power_of(const TopSlot *slot)
{
    return slot->sum / sqrt(1U << slot->level);
}

static int by_significance(const void *left, const void *right)
{
    const TopSlot *a = left, *b = right;
    if (a->significance != b->significance)
        return a->significance > b->significance ? -1 : 1;
    if (power_of(a) != power_of(b))
        return power_of(a) > power_of(b) ? -1 : 1;
    return a->spin != b->spin ? (int)b->spin - (int)a->spin : (int)a->level - (int)b->level;
}

void top_list_rows(RowList *rows, TopList *list, const Bank *bank, double duration_s)
{
    TopSlot best[N_LEVELS * MAX_ROWS];
    size_t n_best = 0;
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        TopSlot *slots = list->slots[level];
        qsort(slots, list->n_spins, sizeof *slots, by_sum);
        for (size_t c = 0; c < MAX_ROWS && slots[c].sum > 0; c++) {
            slots[c].significance = sum_significance(slots[c].sum, level);
            best[n_best++] = slots[c];
        }
    }
    qsort(best, n_best, sizeof *best, by_significance);
    bool *is_taken = test_memory(list->n_spins + 1, sizeof *is_taken);
    rows->count = 0;
    for (const TopSlot *slot = best; slot < best + n_best && rows->count < MAX_ROWS; slot++) {
        if (!is_taken[slot->spin])
            rows->rows[rows->count++] =
                (Row){slot->spin / duration_s, bank_template(bank, slot->template_number),
                      power_of(slot), slot->significance, 1U << slot->level};
        is_taken[slot->spin] = true;
    }
}

void check_same_rows(const RowList *rows, const RowList *expected, const char *what)
{
    for (size_t r = 0; r < MIN(rows->count, expected->count); r++) {
        char text[ROW_TEXT_BYTES], expected_text[ROW_TEXT_BYTES];
        row_format(text, &rows->rows[r]);
        row_format(expected_text, &expected->rows[r]);
        CHECK_THAT(strcmp(text, expected_text) == 0, "%s: row %zu is\n%s, not\n%s", what, r + 1,
                   text, expected_text);
    }
    CHECK_THAT(rows->count == expected->count, "%s: %zu rows, not %zu", what, rows->count,
               expected->count);
}
