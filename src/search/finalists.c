#include "search/finalists.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "exact/powers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUND_SAMPLES_PER_THREAD = 1 << 27, /* About a tenth of a second. */
    ROUND_SAMPLES_ON_DEVICE = 1 << 29,
    MAX_ROUND_TEMPLATES = 512,
    MAX_DIRECT_BINS = 1024, /* Past this an FFT is the quicker way. */
    /* Work is counted in bins. Reading the series for a template costs about this many. */
    TEMPLATE_WORK = 16,
    MAX_TASK_WORK = 1024,
    PRUNE_INTERVAL = 1 << 14,
    RECENT_BINS = 1021,
};

/* In bins times samples: a tenth of a second with vectors. */
static const uint64_t MAX_TASK_PRODUCTS = 1ULL << 31;

/* Of the mean power. Rounding in double leaves about 1e-29 in an empty bin, and rounding the
 * samples to float32 about 1e-15. */
static const double NEGLIGIBLE_SUM = 1e-20;

/* The contenders of one template. */
typedef struct {
    Contender *contenders;
    size_t count;
    size_t n_terms; /* In the sums that are not yet exact. */
} Group;

/* Neighbouring groups, which share one pass over the series. */
typedef struct {
    const Group *groups;
    size_t n_groups;
    bool screen_was_wrong;
} Task;

typedef struct {
    const Shortlist *list;
    const PreparedSeries *series;
    Caller worker; /* The caller, with one thread. */
    Group groups[MAX_ROUND_TEMPLATES];
    Task tasks[MAX_ROUND_TEMPLATES];
    size_t n_groups, n_tasks;
} Round;

double finalists_round_sum(double sum, double mean_power)
{
    if (sum <= NEGLIGIBLE_SUM * mean_power)
        return 0;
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

/* The bin must be among the request's. */
static double power_at(const BinRequest *request, uint32_t bin)
{
    size_t low = 0;
    for (size_t count = request->n_bins; count > 1; count -= count / 2)
        low += request->bins[low + count / 2] <= bin ? count / 2 : 0;
    return request->powers[low];
}

/* Sorted and distinct. */
static size_t list_bins(uint32_t *bins, const Group *group)
{
    /* Harmonics share many bins, and what this catches need not be sorted. */
    uint32_t recent[RECENT_BINS] = {0};
    size_t count = 0, n_distinct = 0;
    for (const Contender *c = group->contenders; c < group->contenders + group->count; c++)
        for (uint32_t term = 0; term < 1U << c->level && !is_exact(c); term++) {
            const uint32_t bin = bins[count] = harmonic_bin(c->index, harmonic_sixteenths[term]);
            count += recent[bin % RECENT_BINS] != bin + 1;
            recent[bin % RECENT_BINS] = bin + 1;
        }
    qsort(bins, count, sizeof *bins, by_value);
    for (size_t b = 0; b < count; b++)
        if (b == 0 || bins[b] != bins[b - 1])
            bins[n_distinct++] = bins[b];
    return n_distinct;
}

static Status powers_by_fft(const BinRequest *request, const PreparedSeries *series,
                            const Caller *caller, Error *err)
{
    double *spectrum;
    TRY(exact_spectrum(&spectrum, series->samples, &request->resampler, &series->geometry, caller,
                       err));
    for (size_t b = 0; b < request->n_bins; b++)
        request->powers[b] = spectrum[request->bins[b]];
    free_large(spectrum);
    return STATUS_OK;
}

/* False if a sum lies outside what the screen promised. */
static bool settle_sums(const Group *group, const BinRequest *request, double mean_power)
{
    bool as_promised = true;
    for (Contender *c = group->contenders; c < group->contenders + group->count; c++) {
        if (is_exact(c))
            continue;
        double sum = 0;
        for (uint32_t term = 0; term < 1U << c->level; term++)
            sum += power_at(request, harmonic_bin(c->index, harmonic_sixteenths[term]));
        as_promised &= sum >= c->low && sum <= c->high;
        c->low = c->high = finalists_round_sum(sum, mean_power);
    }
    return as_promised;
}

/* There is room for a request for each group, and for a bin and a power for each term. */
static Status settle_task(Task *task, const Round *round, BinRequest *requests, uint32_t *bins,
                          double *powers, Error *err)
{
    const Caller *caller = &round->worker;
    const PreparedSeries *series = round->series;
    for (size_t g = 0, n_used = 0; g < task->n_groups; n_used += task->groups[g++].n_terms) {
        const Group *group = &task->groups[g];
        const Template orbit = bank_template(round->list->bank, group->contenders->template_number);
        requests[g] = (BinRequest){resampler_make(&orbit, &series->geometry), bins + n_used,
                                   list_bins(bins + n_used, group), powers + n_used};
    }
    if (!series->samples)
        TRY(device_series_powers(series->on_device, requests, task->n_groups, err));
    else if (requests->n_bins > MAX_DIRECT_BINS) /* Such a template has a task to itself. */
        TRY(powers_by_fft(requests, series, caller, err));
    else
        TRY(exact_requested_powers(requests, task->n_groups, series->samples, &series->geometry,
                                   caller, err));
    for (size_t g = 0; g < task->n_groups; g++)
        task->screen_was_wrong |= !settle_sums(&task->groups[g], &requests[g], series->mean_power);
    return STATUS_OK;
}

static Status run_task(void *context, size_t number, unsigned worker, Error *err)
{
    (void)worker;
    Round *round = context;
    Task *task = &round->tasks[number];
    size_t n_terms = 0;
    for (size_t g = 0; g < task->n_groups; g++)
        n_terms += task->groups[g].n_terms;
    BinRequest *requests = allocate(task->n_groups, sizeof *requests, err);
    uint32_t *bins = allocate(n_terms, sizeof *bins, err);
    double *powers = allocate(n_terms, sizeof *powers, err);
    const Status status = requests && bins && powers
                              ? settle_task(task, round, requests, bins, powers, err)
                              : STATUS_NO_MEMORY;
    free(requests);
    free(bins);
    free(powers);
    return status;
}

/* The list must be sorted by template. */
static void choose_groups(Round *round, const Shortlist *list, bool only_sure, size_t most)
{
    for (size_t first = 0, end = 0; first < list->count && round->n_groups < most; first = end) {
        bool is_wanted = false;
        size_t n_terms = 0;
        for (; end < list->count &&
               by_template(&list->contenders[first], &list->contenders[end]) == 0;
             end++) {
            const Contender *c = &list->contenders[end];
            is_wanted |= !is_exact(c) && (!only_sure || c->low >= list->floors[c->level]);
            n_terms += is_exact(c) ? 0 : 1U << c->level;
        }
        if (is_wanted)
            round->groups[round->n_groups++] =
                (Group){list->contenders + first, end - first, n_terms};
    }
}

static size_t work_of(const Group *group)
{
    return TEMPLATE_WORK + MIN(group->n_terms, MAX_DIRECT_BINS);
}

/* Two tasks a thread, so that the threads end together; more where they would be long. A device
 * takes all as one. */
static void share_out(Round *round, unsigned n_threads)
{
    size_t total = 0;
    for (size_t g = 0; g < round->n_groups; g++)
        total += work_of(&round->groups[g]);
    const uint64_t longest =
        MIN(MAX_TASK_PRODUCTS / round->series->geometry.n_samples, MAX_TASK_WORK);
    const uint64_t most = MIN(longest, total / 2 / MAX(n_threads, 1) + TEMPLATE_WORK);
    size_t work = 0;
    for (const Group *group = round->groups; group < round->groups + round->n_groups; group++) {
        work += work_of(group);
        if (round->n_tasks == 0 || (work > most && round->series->samples)) {
            round->tasks[round->n_tasks++].groups = group;
            work = work_of(group);
        }
        round->tasks[round->n_tasks - 1].n_groups++;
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

static bool is_short_and_exact(const Shortlist *list)
{
    bool is_so = list->count <= (size_t)N_LEVELS * MAX_ROWS;
    for (size_t c = 0; c < list->count && is_so; c++)
        is_so = is_exact(&list->contenders[c]);
    return is_so;
}

Status finalists_refine(FinalistRound *outcome, Shortlist *list, const PreparedSeries *series,
                        const Caller *caller, Error *err)
{
    *outcome = (FinalistRound){0};
    if (is_short_and_exact(list))
        return STATUS_OK;
    Round *round = allocate(1, sizeof *round, err);
    if (!round)
        return STATUS_NO_MEMORY;
    round->list = list;
    round->series = series;
    round->worker = caller_with_at_most(caller, 1);
    const size_t n_samples = series->geometry.n_samples;
    const size_t n_in_time = !series->samples
                                 ? ROUND_SAMPLES_ON_DEVICE / n_samples
                                 : MAX(ROUND_SAMPLES_PER_THREAD / n_samples, 1) * caller->n_threads;
    const size_t most = MIN(n_in_time, MAX_ROUND_TEMPLATES);
    qsort(list->contenders, list->count, sizeof *list->contenders, by_template);
    /* The sure ones raise the floors, which spares about half of the doubtful ones. */
    choose_groups(round, list, true, most);
    if (round->n_groups == 0)
        choose_groups(round, list, false, most);
    share_out(round, caller->n_threads);
    const Status status = parallel_try(caller, round->n_tasks, run_task, round, err);
    *outcome = (FinalistRound){.n_templates = round->n_groups};
    for (const Task *task = round->tasks; task < round->tasks + round->n_tasks; task++)
        outcome->screen_was_wrong |= task->screen_was_wrong;
    free(round);
    shortlist_prune(list);
    return status;
}

static Status add_all_sums(Shortlist *list, const double *powers, const PreparedSeries *series,
                           uint32_t template_number, Error *err)
{
    const Geometry *geometry = &series->geometry;
    size_t prune_at = list->count + PRUNE_INTERVAL;
    for (uint32_t index = geometry->edge; index < geometry->end; index++) {
        double sums[N_LEVELS];
        harmonic_sums(sums, powers, index);
        for (uint32_t level = 0; level < N_LEVELS; level++) {
            if (sums[level] < list->floors[level] * (1 - 1e-9) ||
                !sum_is_searched(geometry, index, level))
                continue;
            const double sum = finalists_round_sum(sums[level], series->mean_power);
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
                              uint32_t template_number, const Caller *caller, Error *err)
{
    const Geometry *geometry = &series->geometry;
    const Template orbit = bank_template(list->bank, template_number);
    const Resampler resampler = resampler_make(&orbit, geometry);
    double *powers, *downloaded = NULL;
    if (!series->samples)
        TRY(device_series_download(series->on_device, &downloaded, err));
    Status status = exact_spectrum(&powers, downloaded ? downloaded : series->samples, &resampler,
                                   geometry, caller, err);
    free_large(downloaded);
    TRY(status);
    status = add_all_sums(list, powers, series, template_number, err);
    free_large(powers);
    return status;
}
