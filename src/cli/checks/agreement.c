#include "cli/checks/agreement.h"

#include "model/statistics.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    /* Only the last rows of a list can be "at its foot", however closely the others follow. */
    FOOT_ROWS = 20,
    /* Rounding settles a few close calls differently, not many. */
    MAX_CLOSE_CALLS = 10,
    MAX_ROWS_AT_THRESHOLD = 2,
};

/* A result does not state its threshold. A production task's is 7.9. */
static const double MAX_THRESHOLD_SIGNIFICANCE = 9;
/* Past this the chance is no normal double, and builds differ in where it underflows. */
static const double LAST_SURE_SIGNIFICANCE = 307.65;
/* Powers and significances are printed with six digits. */
static const double PRINTED_SHARE = 2e-5;
/* Far below any bin's width, and above the last printed digit. */
static const double SAME_FREQUENCY_HZ = 1e-10;

typedef struct {
    double tolerance;
    FILE *reasons;
    size_t n_faults, n_close_calls;
} Verdict;

typedef struct {
    char name;
    const RowList *list;
} Side;

__attribute__((format(printf, 4, 5))) static void note(Verdict *verdict, Side side, const Row *row,
                                                       const char *format, ...)
{
    fprintf(verdict->reasons,
            "row %td of %c (%.6f Hz, significance %g): ", row - side.list->rows + 1, side.name,
            row->frequency_hz, row->significance);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(verdict->reasons, format, arguments);
    va_end(arguments);
    fputc('\n', verdict->reasons);
}

#define NOTE_FAULT(verdict, ...) ((verdict)->n_faults++, note(verdict, __VA_ARGS__))
#define NOTE_CLOSE_CALL(verdict, ...) ((verdict)->n_close_calls++, note(verdict, __VA_ARGS__))

/* The significance that the row would have with `factor` times its power. */
static double significance_at(const Row *row, double factor)
{
    const double sum = row->power * factor * sqrt(row->n_harmonics);
    const uint32_t level = (uint32_t)__builtin_ctz(row->n_harmonics);
    return fmin(sum_significance(sum, level), LAST_SURE_SIGNIFICANCE);
}

static double least_factor(const Verdict *verdict)
{
    return 1 - verdict->tolerance - PRINTED_SHARE;
}

/* Whether `row` ranks above `other` even if its power is too high by the whole tolerance. */
static bool clearly_outranks(const Verdict *verdict, const Row *row, const Row *other)
{
    const double least = significance_at(row, least_factor(verdict));
    if (least == LAST_SURE_SIGNIFICANCE && row->significance == SATURATED_SIGNIFICANCE &&
        other->significance == SATURATED_SIGNIFICANCE)
        return row->power * least_factor(verdict) > other->power;
    return least > significance_at(other, 1);
}

static const Row *find_frequency(const RowList *list, const Row *row)
{
    for (size_t i = 0; i < list->count; i++)
        if (fabs(list->rows[i].frequency_hz - row->frequency_hz) <= SAME_FREQUENCY_HZ)
            return &list->rows[i];
    return NULL;
}

static const Row *last_row(const RowList *list)
{
    return &list->rows[list->count - 1];
}

static bool is_at_foot(const Verdict *verdict, const RowList *list, const Row *row)
{
    return last_row(list) - row < FOOT_ROWS && !clearly_outranks(verdict, row, last_row(list));
}

/* What any search's list obeys. The comparisons that follow rely on it. */
static void check_list(Verdict *verdict, Side side)
{
    const Row *weakest = side.list->rows;
    for (const Row *row = side.list->rows; row < side.list->rows + side.list->count; row++) {
        const double stated = fmin(row->significance, LAST_SURE_SIGNIFICANCE);
        const double least = significance_at(row, least_factor(verdict));
        const double most = significance_at(row, 1 / least_factor(verdict));
        if (stated < least - PRINTED_SHARE || stated > most + PRINTED_SHARE ||
            row->significance > -log10(DBL_TRUE_MIN) + 1)
            NOTE_FAULT(verdict, side, row, "its significance does not fit its power, %g",
                       row->power);
        if (find_frequency(side.list, row) != row)
            NOTE_FAULT(verdict, side, row, "repeats a frequency");
        if (clearly_outranks(verdict, row, weakest))
            NOTE_FAULT(verdict, side, row, "stands below a weaker row");
        else if (row->significance <= weakest->significance)
            weakest = row;
    }
}

/* Two rows of one frequency. Where another sum won a close call, it has a power of its own: the
 * very same digits mean that a column was changed. */
static void compare_pair(Verdict *verdict, Side a, const Row *row, Side b, const Row *twin)
{
    const bool is_copy = row->power == twin->power;
    if (row->n_harmonics != twin->n_harmonics) {
        if (is_copy || clearly_outranks(verdict, row, twin) || clearly_outranks(verdict, twin, row))
            NOTE_FAULT(verdict, a, row, "%u harmonics, but %u in %c", row->n_harmonics,
                       twin->n_harmonics, b.name);
        else
            NOTE_CLOSE_CALL(verdict, a, row, "allowed: sums of %u and %u harmonics nearly tie",
                            row->n_harmonics, twin->n_harmonics);
        return;
    }
    const double larger = fmax(row->power, twin->power), gap = fabs(row->power - twin->power);
    if (gap > verdict->tolerance * larger)
        NOTE_FAULT(verdict, a, row, "power %g, but %g in %c: %.3g%% apart", row->power, twin->power,
                   b.name, 100 * gap / larger);
    if (orbits_are_equal(&row->orbit, &twin->orbit))
        return;
    char own[TEMPLATE_TEXT_BYTES], other[TEMPLATE_TEXT_BYTES];
    if (!is_copy && is_at_foot(verdict, a.list, row) && is_at_foot(verdict, b.list, twin))
        NOTE_CLOSE_CALL(verdict, a, row, "allowed: two templates nearly tie at the foot");
    else
        NOTE_FAULT(verdict, a, row, "template %s, but %s in %c", template_format(own, &row->orbit),
                   template_format(other, &twin->orbit), b.name);
}

/* A row of `other` that is this one in all but a frequency which `own` lacks. */
static const Row *find_moved(const RowList *own, const Row *row, const RowList *other)
{
    for (const Row *moved = other->rows; moved < other->rows + other->count; moved++)
        if (moved->power == row->power && orbits_are_equal(&moved->orbit, &row->orbit) &&
            !find_frequency(own, moved))
            return moved;
    return NULL;
}

/* A row whose frequency the other list lacks. A full list ends where it has no more room, and a
 * shorter one at the threshold. */
static void judge_lone_row(Verdict *verdict, Side own, const Row *row, Side other)
{
    const Row *moved = find_moved(own.list, row, other.list);
    const bool could_drop_off = other.list->count > 0 && is_at_foot(verdict, own.list, row) &&
                                !clearly_outranks(verdict, row, last_row(other.list));
    if (moved)
        NOTE_FAULT(verdict, own, row, "moved to %.12f Hz in %c", moved->frequency_hz, other.name);
    else if (could_drop_off && other.list->count == MAX_ROWS)
        NOTE_CLOSE_CALL(verdict, own, row, "allowed: it just misses the full list of %c",
                        other.name);
    else if (could_drop_off && own.list->count < MAX_ROWS &&
             row->significance < MAX_THRESHOLD_SIGNIFICANCE)
        NOTE_CLOSE_CALL(verdict, own, row, "allowed: it may just miss the threshold in %c",
                        other.name);
    else
        NOTE_FAULT(verdict, own, row, "missing from %c", other.name);
}

/* The number of templates is left out: a part of a bank may well give the whole bank's rows. */
static bool describe_one_task(const ResultFacts *a, const ResultFacts *b, FILE *reasons)
{
    if (!a->present || !b->present ||
        (a->dm_pc_cm3 == b->dm_pc_cm3 && a->duration_s == b->duration_s &&
         a->padded_duration_s == b->padded_duration_s && a->start_mjd == b->start_mjd &&
         a->ra_hhmmss == b->ra_hhmmss && a->dec_ddmmss == b->dec_ddmmss &&
         a->n_bins_searched == b->n_bins_searched))
        return true;
    fputs("line 5: A and B describe different observations or searches\n", reasons);
    return false;
}

bool results_agree(const Result *a, const Result *b, double tolerance, FILE *reasons)
{
    Verdict verdict = {tolerance, reasons, !describe_one_task(&a->facts, &b->facts, reasons), 0};
    const Side sides[] = {{'A', &a->rows}, {'B', &b->rows}};
    const size_t length_gap = MAX(a->rows.count, b->rows.count) - MIN(a->rows.count, b->rows.count);
    if (length_gap > MAX_ROWS_AT_THRESHOLD) {
        fprintf(reasons, "A has %zu rows and B has %zu\n", a->rows.count, b->rows.count);
        verdict.n_faults++;
    }
    for (size_t s = 0; s < 2; s++) {
        const Side own = sides[s], other = sides[1 - s];
        check_list(&verdict, own);
        for (const Row *row = own.list->rows; row < own.list->rows + own.list->count; row++) {
            const Row *twin = find_frequency(other.list, row);
            if (!twin)
                judge_lone_row(&verdict, own, row, other);
            else if (s == 0)
                compare_pair(&verdict, own, row, other, twin);
        }
    }
    if (verdict.n_close_calls > MAX_CLOSE_CALLS)
        fprintf(reasons, "%zu close calls are more than rounding explains\n",
                verdict.n_close_calls);
    return verdict.n_faults == 0 && verdict.n_close_calls <= MAX_CLOSE_CALLS;
}

bool results_are_identical(const ComparedResult *a, const ComparedResult *b, FILE *reasons)
{
    bool are_identical = describe_one_task(&a->result.facts, &b->result.facts, reasons);
    const size_t count_a = a->result.rows.count, count_b = b->result.rows.count;
    for (size_t i = 0; i < MAX(count_a, count_b); i++) {
        const char *line_a = i < count_a ? a->lines[i] : "none";
        const char *line_b = i < count_b ? b->lines[i] : "none";
        if (strcmp(line_a, line_b) != 0) {
            fprintf(reasons, "row %zu:\n  A: %s\n  B: %s\n", i + 1, line_a, line_b);
            are_identical = false;
        } else if (!orbits_are_equal(&a->result.rows.rows[i].orbit,
                                     &b->result.rows.rows[i].orbit)) {
            fprintf(reasons, "row %zu: the eccentricity or the periastron differs\n", i + 1);
            are_identical = false;
        }
    }
    return are_identical;
}
