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
        list.cells[level] = test_memory(n_spins + 1, sizeof(TopCell));
    }
    return list;
}

void top_list_offer(TopList *list, uint32_t template_number, uint32_t index, uint32_t level,
                    double sum)
{
    const uint32_t spin = spin_bin(index, level);
    CHECK(spin < list->n_spins);
    TopCell *cell = &list->cells[level][spin];
    if (sum > list->thresholds[level] &&
        (sum > cell->sum || (sum == cell->sum && template_number < cell->template_number)))
        *cell = (TopCell){sum, 0, template_number, spin, level};
}

static int by_sum(const void *left, const void *right)
{
    const TopCell *a = left, *b = right;
    if (a->sum != b->sum)
        return a->sum > b->sum ? -1 : 1;
    if (a->template_number != b->template_number)
        return a->template_number < b->template_number ? -1 : 1;
    return (int)a->spin - (int)b->spin;
}

static double power_of(const TopCell *cell)
{
    return cell->sum / sqrt(1U << cell->level);
}

static int by_significance(const void *left, const void *right)
{
    const TopCell *a = left, *b = right;
    if (a->significance != b->significance)
        return a->significance > b->significance ? -1 : 1;
    if (power_of(a) != power_of(b))
        return power_of(a) > power_of(b) ? -1 : 1;
    return a->spin != b->spin ? (int)b->spin - (int)a->spin : (int)a->level - (int)b->level;
}

void top_list_rows(RowList *rows, TopList *list, const Template *templates, double duration_s)
{
    TopCell best[N_LEVELS * MAX_ROWS];
    size_t n_best = 0;
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        TopCell *cells = list->cells[level];
        qsort(cells, list->n_spins, sizeof *cells, by_sum);
        for (size_t c = 0; c < MAX_ROWS && cells[c].sum > 0; c++) {
            cells[c].significance = sum_significance(cells[c].sum, level);
            best[n_best++] = cells[c];
        }
    }
    qsort(best, n_best, sizeof *best, by_significance);
    bool *is_taken = test_memory(list->n_spins + 1, sizeof *is_taken);
    rows->count = 0;
    for (const TopCell *cell = best; cell < best + n_best && rows->count < MAX_ROWS; cell++) {
        if (!is_taken[cell->spin])
            rows->rows[rows->count++] =
                (Row){cell->spin / duration_s, templates[cell->template_number], power_of(cell),
                      cell->significance, 1U << cell->level};
        is_taken[cell->spin] = true;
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
