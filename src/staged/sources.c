#include "staged/sources.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "model/statistics.h"
#include "staged/circle_fit.h"
#include "staged/verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From here on a track is tested for being a harmonic, and the search goes on past it. */
#define PROMISING (-2.0)
/* Minus log10 of a chance, at which some harmonics are taken to hold power. */
#define PRESENT 3.7
/* A fundamental may lie below the spins that are searched, if its harmonics are this far apart. */
#define SLOWEST_FUNDAMENTAL_BINS 32.0

enum {
    BATCH = 16,
    MOST_FAINT = 8, /* Unpromising sources, after which the rest are not looked at. */
    MOST_SOURCES = MAX_ROWS + MOST_FAINT + BATCH,
    SUMS_PER_BIN = 31,
    MOST_MOVES = 26, /* Halvings from the highest bin of the longest series. */
};

typedef struct {
    Verdict verdict;
    double bins[ECHO_BLOCKS + 1]; /* Its frequency where blocks meet. */
    double low_bin, high_bin;
    size_t number;  /* Its finalist's. */
    bool is_shadow; /* It has nothing to show, once stronger sources are left out. */
} Source;

typedef struct {
    const StagedPlan *plan;
    const Phasor *spectrum;
    const Finalist *finalists;
    size_t first; /* Of the batch. */
    Source sources[MOST_SOURCES], batch[BATCH];
    size_t n_sources;
} Hearing;

static void trace(Source *source, const Track *track)
{
    source->low_bin = INFINITY;
    source->high_bin = -INFINITY;
    for (size_t j = 0; j <= ECHO_BLOCKS; j++) {
        source->bins[j] = track_bin(track, (double)j / ECHO_BLOCKS);
        source->low_bin = fmin(source->low_bin, source->bins[j]);
        source->high_bin = fmax(source->high_bin, source->bins[j]);
    }
}

static bool is_promising(const Source *source)
{
    return source->verdict.significance >= PROMISING;
}

/* Two ways up one peak of noise. */
static bool are_one_peak(const Source *a, const Source *b)
{
    return fabs(a->low_bin - b->low_bin) + fabs(a->high_bin - b->high_bin) < 8;
}

/* How far from its harmonic h a source's power can be felt, in bins; 0 if it has none there. */
static double reach_of(const Source *source, double h)
{
    const double *powers = source->verdict.powers;
    const double power =
        h <= MOST_HARMONICS
            ? powers[(size_t)h - 1]
            : (powers[MOST_HARMONICS - 2] + powers[MOST_HARMONICS - 1]) / 2 * (MOST_HARMONICS / h);
    if (power < (h <= source->verdict.n_harmonics ? 1.5 : 6))
        return 0;
    return 2 + fmin(0.7 * sqrt(power), 0.1 * source->low_bin);
}

static bool share_a_span(const Track *a, const Track *b)
{
    return a->start == b->start && a->span == b->span;
}

/* Tracks over different spans cannot be laid side by side, but an orbit shifts a spin only so far.
 */
static bool may_be_kin(const Source *a, const Source *b)
{
    const double ratio = (a->low_bin + a->high_bin) / (b->low_bin + b->high_bin);
    const double slack =
        2 * ((a->high_bin - a->low_bin) / a->high_bin + (b->high_bin - b->low_bin) / b->high_bin) +
        1e-5;
    for (int h = 1; h <= 4; h++)
        if (fabs(round(h * ratio) / (h * ratio) - 1) < fmin(slack, 0.003) ||
            fabs(round(h / ratio) / (h / ratio) - 1) < fmin(slack, 0.003))
            return true;
    return false;
}

/* Whether a harmonic of `own` comes within reach of one of the source's. Empties those blocks, if
 * there is an echo. */
static bool leave_out(Echo *echo, const Source *own, size_t n_harmonics, const Source *source)
{
    bool crosses = false;
    for (size_t j = 1; j <= n_harmonics && source->low_bin > 1; j++) {
        const double times = (double)j;
        const size_t first = (size_t)fmax(times * own->low_bin / source->high_bin, 1);
        const size_t last =
            (size_t)fmin(fmax(times * own->high_bin / source->low_bin + 1, 0), 1024);
        for (size_t harmonic = first; harmonic <= last; harmonic++) {
            const double h = (double)harmonic, reach = reach_of(source, h);
            for (size_t block = 0; reach > 0 && block < ECHO_BLOCKS; block++) {
                const double before = times * own->bins[block] - h * source->bins[block];
                const double after = times * own->bins[block + 1] - h * source->bins[block + 1];
                const double margin = reach + sqrt(ECHO_BLOCKS * fabs(after - before));
                if (fmin(before, after) > margin || fmax(before, after) < -margin)
                    continue;
                crosses = true;
                if (echo)
                    echo->blocks[j - 1][block] = 0;
            }
        }
    }
    return crosses;
}

/* *lost_share is the part of its power that belongs to known sources. */
static Status listen(Echo *echo, double *lost_share, const Track *track, const Hearing *hearing,
                     Error *err)
{
    TRY(echo_measure(echo, track, hearing->spectrum, hearing->plan->n_bins, err));
    Source own;
    trace(&own, track);
    double before[MOST_HARMONICS], after[MOST_HARMONICS], total = 1e-9, kept = 0;
    echo_powers(before, echo);
    for (size_t i = 0; i < hearing->n_sources; i++)
        if (is_promising(&hearing->sources[i]) &&
            share_a_span(track, &hearing->sources[i].verdict.track))
            leave_out(echo, &own, echo->n_harmonics, &hearing->sources[i]);
    echo_powers(after, echo);
    for (size_t h = 0; h < MOST_HARMONICS; h++) {
        total += before[h];
        kept += after[h];
    }
    *lost_share = 1 - kept / total;
    return STATUS_OK;
}

/* The evidence for harmonics that are no multiples of `step`, among the first few or among all. */
static double evidence_between(const double *powers, size_t step)
{
    double sum = 0, best = 0;
    for (size_t h = 1, count = 0; h <= MOST_HARMONICS; h++) {
        if (h % step != 0) {
            sum += powers[h - 1];
            count++;
        }
        if (count > 0 && (h == step || h == 2 * step || h == 4 * step || h == MOST_HARMONICS))
            best = fmax(best, log_chance_of_sum(sum, count));
    }
    return best;
}

/* A bright pulsar leaves a little power everywhere, which is no evidence. */
static double evidence_needed(const Verdict *verdict)
{
    return PRESENT + 0.003 * fmax(verdict->significance, 0);
}

/* A faint narrow pulse shows in no subset of its harmonics, so a move must cost it little. */
static Status try_multiple(Verdict *verdict, double factor, const Hearing *hearing, Error *err)
{
    const Track track = track_times(&verdict->track, factor);
    Echo echo;
    double lost_share;
    TRY(listen(&echo, &lost_share, &track, hearing, err));
    Verdict moved = judge_echo(&echo, hearing->plan);
    /* Its trials count only the spins that were asked for. */
    if (track_mean_bin(&moved.track) > hearing->plan->highest_bin)
        moved.significance = fmin(moved.significance, verdict->significance);
    if (moved.significance > verdict->significance - 1 - 0.1 * fmax(verdict->significance, 0))
        *verdict = moved;
    return STATUS_OK;
}

static Status find_fundamental(Verdict *verdict, const Hearing *hearing, Error *err)
{
    static const size_t DIVISORS[] = {2, 3, 5, 7, 11, 13};
    const double first_bin = track_mean_bin(&verdict->track);
    for (size_t step = MOST_HARMONICS; step > 1; step--)
        if ((double)step * first_bin < hearing->plan->n_bins &&
            evidence_between(verdict->powers, step) < evidence_needed(verdict)) {
            TRY(try_multiple(verdict, (double)step, hearing, err));
            /* What noise makes in every series is worth one try. */
            if (track_mean_bin(&verdict->track) != first_bin || verdict->significance < 0)
                break;
        }
    const double lowest_bin = fmin(hearing->plan->lowest_bin / 2, SLOWEST_FUNDAMENTAL_BINS);
    /* The count is limited, since a climb could undo a division. */
    for (size_t d = 0, n_moves = 0; d < COUNT_OF(DIVISORS) && n_moves < MOST_MOVES;) {
        const Track slower = track_times(&verdict->track, 1 / (double)DIVISORS[d]);
        Echo echo;
        double lost_share, powers[MOST_HARMONICS];
        if (track_mean_bin(&slower) < lowest_bin)
            break;
        TRY(listen(&echo, &lost_share, &slower, hearing, err));
        echo_powers(powers, &echo);
        /* A pulse has no harmonics that are far weaker than all their neighbours. */
        const double needed =
            evidence_needed(verdict) + (DIVISORS[d] > 2 ? (double)DIVISORS[d] / 2 : 0.5);
        if (evidence_between(powers, DIVISORS[d]) > needed) {
            *verdict = judge_echo(&echo, hearing->plan);
            n_moves++;
        } else {
            d++;
        }
    }
    return STATUS_OK;
}

static Status judge_track(Source *source, Track track, const Hearing *hearing, Error *err)
{
    Echo echo;
    double lost_share;
    TRY(listen(&echo, &lost_share, &track, hearing, err));
    source->verdict = judge_echo(&echo, hearing->plan);
    source->is_shadow = lost_share > 0.8 || (lost_share > 0.3 && source->verdict.significance < 0);
    if (!source->is_shadow && source->verdict.significance > PROMISING - 1)
        TRY(find_fundamental(&source->verdict, hearing, err));
    source->is_shadow |= !isfinite(source->verdict.significance);
    trace(source, &source->verdict.track);
    return STATUS_OK;
}

static Status judge_finalist(void *context, size_t task, unsigned worker, Error *err)
{
    (void)worker;
    Hearing *hearing = context;
    Source *source = &hearing->batch[task];
    source->number = hearing->first + task;
    return judge_track(source,
                       track_of_finalist(&hearing->finalists[source->number], hearing->plan),
                       hearing, err);
}

/* In thousandths, so that one peak reached by two ways gives a tie. */
static int by_significance(const void *left, const void *right)
{
    const Source *a = left, *b = right;
    const int order =
        COMPARE(round(1000 * b->verdict.significance), round(1000 * a->verdict.significance));
    return order ? order : COMPARE(a->number, b->number);
}

static Status hear_batch(Hearing *hearing, size_t count, size_t *n_faint, const Caller *caller,
                         Error *err)
{
    TRY(parallel_try(caller, count, judge_finalist, hearing, err));
    qsort(hearing->batch, count, sizeof(Source), by_significance);
    const size_t n_known = hearing->n_sources;
    for (Source *source = hearing->batch; source < hearing->batch + count; source++) {
        bool crosses = false;
        for (size_t i = 0; i < hearing->n_sources && !source->is_shadow; i++) {
            const Source *known = &hearing->sources[i];
            if (!is_promising(known))
                source->is_shadow = !is_promising(source) && are_one_peak(source, known);
            else if (!share_a_span(&source->verdict.track, &known->verdict.track))
                source->is_shadow = may_be_kin(source, known);
            else if (i >= n_known)
                crosses |= leave_out(NULL, source, MOST_HARMONICS, known);
        }
        if (crosses && !source->is_shadow)
            TRY(judge_track(source, source->verdict.track, hearing, err));
        if (source->is_shadow)
            continue;
        hearing->sources[hearing->n_sources++] = *source;
        *n_faint += !is_promising(source);
    }
    return STATUS_OK;
}

static Row row_of(const Verdict *verdict, const StagedPlan *plan)
{
    Row row = {.n_harmonics = verdict->n_harmonics};
    fit_circle(&row.frequency_hz, &row.orbit, verdict, plan->scope.duration_s);
    for (size_t h = 0; h < row.n_harmonics; h++)
        row.power += verdict->powers[h] / sqrt(row.n_harmonics);
    row.power = (float)row.power;
    row.significance = (float)(verdict->significance + log10(SUMS_PER_BIN * plan->n_listed_bins));
    if (row.significance > 307)
        row.significance = SATURATED_SIGNIFICANCE;
    return row;
}

static Status hear_all(Hearing *hearing, RowList *rows, const Finalist *finalists, size_t count,
                       const Caller *caller, Error *err)
{
    size_t n_faint = 0;
    for (size_t first = 0;
         first < count && n_faint < MOST_FAINT && hearing->n_sources + BATCH <= MOST_SOURCES;
         first += BATCH) {
        hearing->finalists = finalists;
        hearing->first = first;
        TRY(hear_batch(hearing, MIN(BATCH, count - first), &n_faint, caller, err));
    }
    qsort(hearing->sources, hearing->n_sources, sizeof(Source), by_significance);
    const size_t n_rows = MIN(hearing->n_sources - n_faint + MIN(n_faint, MOST_FAINT), MAX_ROWS);
    rows->count = 0;
    for (size_t i = 0; i < n_rows; i++) {
        const Row row = row_of(&hearing->sources[i].verdict, hearing->plan);
        if (row.significance > 0 && row.frequency_hz > 0)
            rows->rows[rows->count++] = row;
    }
    return STATUS_OK;
}

Status rows_of_finalists(RowList *rows, const Finalist *finalists, size_t count,
                         const StagedPlan *plan, const Phasor *spectrum, const Caller *caller,
                         Error *err)
{
    Hearing *hearing = allocate(1, sizeof *hearing, err);
    if (!hearing)
        return STATUS_NO_MEMORY;
    hearing->plan = plan;
    hearing->spectrum = spectrum;
    const Status status = hear_all(hearing, rows, finalists, count, caller, err);
    free(hearing);
    return status;
}
