#include "search/finalists.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/powers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUND_SAMPLES_PER_THREAD = 1 << 27, /* About a tenth of a second. */
    MAX_ROUND_TEMPLATES = 512,
    MAX_DIRECT_BINS = 1024, /* Past this an FFT is the quicker way. */
    PRUNE_INTERVAL = 1 << 14,
};

/* The contenders of one template, which share one pass over the series. */
typedef struct {
    Contender *contenders;
    size_t count;
    bool screen_was_wrong;
    Status status;
    Error err;
} Group;

typedef struct {
    const Shortlist *list;
    const PreparedSeries *series;
    Group groups[MAX_ROUND_TEMPLATES];
    size_t n_groups;
} Round;

/* To 32 bits, so that sums which are equal in theory tie however they were computed. */
static double rounded_sum(double sum)
{
    int exponent;
    const double mantissa = frexp(sum, &exponent);
    return ldexp(rint(ldexp(mantissa, 32)), exponent - 32);
}

static bool is_exact(const Contender *contender)
{
    return contender->low == contender->high;
}

static int by_value(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static int by_template(const void *left, const void *right)
{
    return by_value(&((const Contender *)left)->template_number,
                    &((const Contender *)right)->template_number);
}

/* Sorted and distinct. */
static size_t list_bins(uint32_t *bins, const Group *group)
{
    size_t count = 0, n_distinct = 0;
    for (const Contender *c = group->contenders; c < group->contenders + group->count; c++)
        for (uint32_t term = 0; term < 1U << c->level && !is_exact(c); term++)
            bins[count++] = harmonic_bin(c->index, harmonic_sixteenths[term]);
    qsort(bins, count, sizeof *bins, by_value);
    for (size_t b = 0; b < count; b++)
        if (b == 0 || bins[b] != bins[b - 1])
            bins[n_distinct++] = bins[b];
    return n_distinct;
}

static Status compute_powers(double *powers, const uint32_t *bins, size_t n_bins,
                             const PreparedSeries *series, const Template *orbit, Error *err)
{
    const Resampler resampler = resampler_make(orbit, &series->geometry);
    if (n_bins <= MAX_DIRECT_BINS)
        return exact_bin_powers(powers, bins, n_bins, series->samples, &resampler,
                                &series->geometry, err);
    double *spectrum;
    TRY(exact_spectrum(&spectrum, series->samples, &resampler, &series->geometry, err));
    for (size_t b = 0; b < n_bins; b++)
        powers[b] = spectrum[bins[b]];
    free_large(spectrum);
    return STATUS_OK;
}

static void settle_sums(Group *group, const double *powers, const uint32_t *bins, size_t n_bins)
{
    for (Contender *c = group->contenders; c < group->contenders + group->count; c++) {
        if (is_exact(c))
            continue;
        double sum = 0;
        for (uint32_t term = 0; term < 1U << c->level; term++) {
            const uint32_t bin = harmonic_bin(c->index, harmonic_sixteenths[term]);
            const uint32_t *found = bsearch(&bin, bins, n_bins, sizeof bin, by_value);
            sum += powers[found - bins];
        }
        group->screen_was_wrong |= !(sum >= c->low && sum <= c->high);
        c->low = c->high = rounded_sum(sum);
    }
}

static void refine_group(void *context, size_t task, unsigned worker)
{
    (void)worker;
    Round *round = context;
    Group *group = &round->groups[task];
    const size_t most_bins = group->count * MAX_HARMONICS;
    uint32_t *bins = allocate(most_bins, sizeof *bins, &group->err);
    double *powers = allocate(most_bins, sizeof *powers, &group->err);
    group->status = STATUS_NO_MEMORY;
    if (bins && powers) {
        const size_t n_bins = list_bins(bins, group);
        const Template *orbit = &round->list->templates[group->contenders->template_number];
        group->status = compute_powers(powers, bins, n_bins, round->series, orbit, &group->err);
        if (group->status == STATUS_OK)
            settle_sums(group, powers, bins, n_bins);
    }
    free(bins);
    free(powers);
}

/* The list must be sorted by template. */
static void choose_groups(Round *round, const Shortlist *list, bool only_sure, size_t most)
{
    for (size_t first = 0, end = 0; first < list->count && round->n_groups < most; first = end) {
        bool is_wanted = false;
        for (; end < list->count &&
               by_template(&list->contenders[first], &list->contenders[end]) == 0;
             end++) {
            const Contender *c = &list->contenders[end];
            is_wanted |= !is_exact(c) && (!only_sure || c->low >= list->floors[c->level]);
        }
        if (is_wanted)
            round->groups[round->n_groups++] =
                (Group){.contenders = list->contenders + first, .count = end - first};
    }
}

bool finalists_bear_out_floors(Shortlist *list)
{
    double used[N_LEVELS];
    memcpy(used, list->floors, sizeof used);
    memcpy(list->floors, list->thresholds, sizeof used);
    shortlist_prune(list);
    bool justified = true;
    for (size_t level = 0; level < N_LEVELS; level++)
        justified &= list->floors[level] >= used[level] * (1 - 1e-9);
    return justified;
}

Status finalists_refine(FinalistRound *outcome, Shortlist *list, const PreparedSeries *series,
                        unsigned n_threads, Error *err)
{
    Round *round = allocate(1, sizeof *round, err);
    if (!round)
        return STATUS_NO_MEMORY;
    round->list = list;
    round->series = series;
    const size_t per_thread = ROUND_SAMPLES_PER_THREAD / series->geometry.n_samples;
    const size_t most = MIN(MAX(per_thread, 1) * n_threads, MAX_ROUND_TEMPLATES);
    if (list->count > 0)
        qsort(list->contenders, list->count, sizeof *list->contenders, by_template);
    /* The sure ones raise the floors, which spares about half of the doubtful ones. */
    choose_groups(round, list, true, most);
    if (round->n_groups == 0)
        choose_groups(round, list, false, most);
    parallel_for(n_threads, round->n_groups, refine_group, round);

    Status status = STATUS_OK;
    *outcome = (FinalistRound){.n_templates = round->n_groups};
    for (const Group *group = round->groups; group < round->groups + round->n_groups; group++) {
        outcome->screen_was_wrong |= group->screen_was_wrong;
        if (group->status != STATUS_OK)
            status = fail(err, group->status, "%s", group->err.text);
    }
    free(round);
    shortlist_prune(list);
    return status;
}

static Status add_all_sums(Shortlist *list, const double *powers, const Geometry *geometry,
                           uint32_t template_number, Error *err)
{
    size_t prune_at = list->count + PRUNE_INTERVAL;
    for (uint32_t index = geometry->edge; index < geometry->end; index++) {
        double sums[N_LEVELS];
        harmonic_sums(sums, powers, index);
        for (uint32_t level = 0; level < N_LEVELS; level++) {
            if (sums[level] < list->floors[level] * (1 - 1e-9) ||
                !sum_is_searched(geometry, index, level))
                continue;
            const double sum = rounded_sum(sums[level]);
            TRY(shortlist_add(list, (Contender){template_number, index, level, sum, sum}, err));
        }
        if (list->count >= prune_at) {
            shortlist_prune(list);
            prune_at = list->count + PRUNE_INTERVAL;
        }
    }
    shortlist_prune(list);
    return STATUS_OK;
}

Status finalists_add_template(Shortlist *list, const PreparedSeries *series,
                              uint32_t template_number, Error *err)
{
    const Geometry *geometry = &series->geometry;
    const Resampler resampler = resampler_make(&list->templates[template_number], geometry);
    double *powers;
    TRY(exact_spectrum(&powers, series->samples, &resampler, geometry, err));
    const Status status = add_all_sums(list, powers, geometry, template_number, err);
    free_large(powers);
    return status;
}
