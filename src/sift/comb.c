#include "sift/comb.h"

#include "model/statistics.h"

#include <math.h>

/* A production task, assumed where a result does not say. */
static const double USUAL_DURATION_S = 274.62705, USUAL_PADDING = 3, USUAL_F0_HZ = 400;
static const double USUAL_TEMPLATES = 6662;

/* Each spin bin is tried with 1 + 2 + 4 + 8 + 16 sums. */
static const double SUMS_PER_BIN = 31;

/* A source that may well be noise claims only ratios of numbers up to this. */
enum { MAX_FAINT_ORDER = 4, MIN_ROWS_FOR_BIN_WIDTH = 8 };

/* Frequencies are whole numbers of bins, so the width is their greatest common divisor. Returns 0
 * if there is none to be seen. */
static double infer_bin_hz(const RowList *list)
{
    const double least_hz = 1e-5; /* Rounding errors stay below this, and bins above it. */
    double bin_hz = 0;
    for (size_t i = 0; i < list->count; i++) {
        const double frequency_hz = list->rows[i].frequency_hz;
        double larger = frequency_hz, smaller = bin_hz;
        while (smaller > least_hz) {
            const double rest = fabs(remainder(larger, smaller));
            larger = smaller;
            smaller = rest;
        }
        if (larger > least_hz)
            bin_hz = frequency_hz / round(frequency_hz / larger);
    }
    return list->count >= MIN_ROWS_FOR_BIN_WIDTH && bin_hz > 4 * least_hz ? bin_hz : 0;
}

static bool is_duration(double duration_s)
{
    return duration_s > 1e-9 && duration_s < 1e12;
}

SearchScope search_scope(const Result *result)
{
    const ResultFacts facts = result->facts.present ? result->facts : (ResultFacts){0};
    const bool has_duration = is_duration(facts.duration_s);
    SearchScope scope = {.is_guessed = !has_duration || !facts.n_templates};
    scope.bin_hz = is_duration(facts.padded_duration_s) ? 1 / facts.padded_duration_s
                                                        : infer_bin_hz(&result->rows);
    if (scope.bin_hz == 0)
        scope.bin_hz = 1 / (USUAL_PADDING * (has_duration ? facts.duration_s : USUAL_DURATION_S));
    scope.duration_s = has_duration ? facts.duration_s : 1 / (USUAL_PADDING * scope.bin_hz);

    double n_bins = facts.n_bins_searched;
    if (n_bins == 0 && result->rows.count > 0) {
        double top_hz = USUAL_F0_HZ;
        for (size_t i = 0; i < result->rows.count; i++)
            top_hz = fmax(top_hz, result->rows.rows[i].frequency_hz);
        n_bins = fmin(top_hz / scope.bin_hz, UINT32_MAX);
        scope.is_guessed = true;
    }
    scope.n_sums =
        SUMS_PER_BIN * fmax(n_bins, 1) * (facts.n_templates ? facts.n_templates : USUAL_TEMPLATES);
    return scope;
}

double notable_significance(double n_sums)
{
    return log10(n_sums) + 1;
}

double terms_significance(double sum, uint32_t n_terms)
{
    if (sum <= 1e-3)
        return 0;
    /* The chance is exp(-sum) times the first n_terms terms of exp(sum), summed from the last. */
    double series = 1, log_last = 0;
    for (uint32_t k = 1; k < n_terms; k++) {
        series = 1 + series * k / sum;
        log_last += log(sum / k);
    }
    return fmax((sum - log_last - log(series)) / M_LN10, 0);
}

Tone tone_make(const Row *row, const SearchScope *scope)
{
    Tone tone = {.frequency_hz = row->frequency_hz, .n_harmonics = row->n_harmonics};
    tone.sum = row->power * sqrt(row->n_harmonics);
    tone.excess = fmax(tone.sum - row->n_harmonics, 1);
    tone.significance = tone.rank = row->significance;
    if (row->significance >= SATURATED_SIGNIFICANCE) {
        tone.significance =
            fmax(terms_significance(tone.sum, row->n_harmonics), SATURATED_SIGNIFICANCE);
        tone.rank = SATURATED_SIGNIFICANCE + row->power;
    }

    tone.mean_hz = row->frequency_hz;
    const Orbit *orbit = &row->orbit;
    const double duration_s = scope->duration_s;
    if (!(orbit_bounds(orbit, duration_s).speed < 0.4))
        return tone;
    const double mean = 1 + (orbit_lead_s(orbit, duration_s) - orbit_lead_s(orbit, 0)) / duration_s;
    tone.mean_hz *= fmin(fmax(mean, 0.6), 1.4);
    for (int k = 0; k < TRACK_POINTS; k++) {
        const double now = 1 + orbit_motion(orbit, duration_s * k / (TRACK_POINTS - 1)).speed;
        tone.track[k] = (float)(now / mean - 1);
        tone.sweep = fmaxf(tone.sweep, fabsf(tone.track[k]));
    }
    return tone;
}

/* Two tracks compared, in Fourier bins of the observation. */
typedef struct {
    double gap;    /* At their closest, less what rounding to bins can add. */
    double spread; /* Over which their difference varies. */
} Encounter;

static double rounding_bins(double a_multiple, double b_multiple, const SearchScope *scope)
{
    return 0.5 * (a_multiple + b_multiple) * scope->bin_hz * scope->duration_s;
}

static Encounter encounter(const Tone *a, double a_multiple, const Tone *b, double b_multiple,
                           const SearchScope *scope)
{
    double low = INFINITY, high = -INFINITY;
    for (int k = 0; k < TRACK_POINTS; k++) {
        const double apart_hz = a_multiple * a->mean_hz * (1.0 + a->track[k]) -
                                b_multiple * b->mean_hz * (1.0 + b->track[k]);
        low = MIN(low, apart_hz * scope->duration_s);
        high = MAX(high, apart_hz * scope->duration_s);
    }
    const double gap = fmax(low, -high) - rounding_bins(a_multiple, b_multiple, scope);
    return (Encounter){fmax(gap, 0), high - low};
}

bool tones_agree(const Tone *a, uint32_t a_harmonic, const Tone *b, uint32_t b_harmonic,
                 const SearchScope *scope)
{
    const double apart_hz = fabs(a_harmonic * a->mean_hz - b_harmonic * b->mean_hz);
    return apart_hz * scope->duration_s <= rounding_bins(a_harmonic, b_harmonic, scope) + 0.5 &&
           encounter(a, a_harmonic, b, b_harmonic, scope).spread <= 6;
}

Comb comb_make(const Tone *head, Ratio ratio, const SearchScope *scope)
{
    const double scale = (double)ratio.up / ratio.down;
    /* A pulse that fills all 16 harmonics may have more. So may a saturated row, whose sum stops
     * where a further harmonic would lower its power. */
    const bool is_saturated = head->significance >= SATURATED_SIGNIFICANCE;
    const double n_summed =
        head->n_harmonics * (is_saturated || head->n_harmonics == MAX_HARMONICS ? 2 : 1);
    return (Comb){
        .head = *head,
        .scale = scale,
        .even_share = 4.0 * ratio.up / head->n_harmonics,
        .n_strong = 1.5 * fmax(n_summed / scale, 1),
        .is_notable = head->significance >= notable_significance(scope->n_sums),
    };
}

double comb_reach_hz(const Comb *comb, const SearchScope *scope)
{
    const double doppler = comb->is_notable ? DOPPLER_WINDOW + comb->head.sweep : 0;
    return 1.5 / scope->duration_s + doppler * comb->scale * comb->head.mean_hz;
}

/* A generous guess. Smearing costs the higher harmonics most, which leaves the first ones with a
 * large share. */
static double harmonic_power(const Comb *comb, double n)
{
    const double share = fmax(comb->even_share, 0.8 / (n * fmin(comb->scale, 1)));
    const double fade = MIN(comb->n_strong / n, 1);
    return comb->head.excess * fmin(share, 1) * (fade * fade) * (fade * fade);
}

/* The power that a tone takes from a comb. */
typedef struct {
    double likely;
    double most; /* If nothing is smeared: the head's orbit need not be the true one. */
} Leak;

/* For a tone whose harmonic m meets the comb's harmonic n. */
static Leak leak_at_ratio(const Comb *comb, double n, const Tone *tone, uint32_t m,
                          const SearchScope *scope)
{
    const Encounter meeting = encounter(&comb->head, n * comb->scale, tone, m, scope);
    Leak leak = {0, 0};
    for (uint32_t j = 1; j * m <= tone->n_harmonics; j++) {
        const double gap = j * meeting.gap;
        const double power = harmonic_power(comb, j * n) / (1 + gap * gap);
        leak.most += power;
        /* Smeared power piles up where the tracks run parallel, so it falls slowly. */
        leak.likely += power * fmin(2 / cbrt(pow(j * meeting.spread, 2) + 1), 1);
    }
    return leak;
}

bool comb_explains(const Comb *comb, const Tone *tone, const SearchScope *scope)
{
    const double spin_hz = comb->scale * comb->head.mean_hz;
    const double needed = (comb->is_notable ? 0.2 : 0.5) * tone->excess;
    const uint32_t max_m = MIN(tone->n_harmonics, comb->is_notable ? 16U : MAX_FAINT_ORDER);
    const double max_n = comb->is_notable ? 1e4 : MAX_FAINT_ORDER;
    for (uint32_t m = 1; m <= max_m; m++) {
        const double meeting_hz = m * tone->mean_hz, harmonic = meeting_hz / spin_hz + 0.5;
        if (!(harmonic >= 1 && harmonic < max_n + 1))
            continue;
        /* Most ratios miss by so much that the sum need not be made. */
        const double n = (int)harmonic;
        const double apart_hz =
            fabs(meeting_hz - n * spin_hz) - 1.1 * meeting_hz * (tone->sweep + comb->head.sweep);
        const double gap = apart_hz * scope->duration_s - rounding_bins(n * comb->scale, m, scope);
        if (gap > 0 && gap * gap * needed > 2 * comb->head.excess)
            continue;
        const Leak leak = leak_at_ratio(comb, n, tone, m, scope);
        if (leak.likely >= needed && terms_significance(tone->sum - leak.most, tone->n_harmonics) <
                                         notable_significance(scope->n_sums))
            return true;
    }
    return false;
}

bool comb_meets(const Comb *comb, const Tone *tone, const SearchScope *scope)
{
    for (uint32_t m = 1; m <= tone->n_harmonics; m++) {
        const double n = round(m * tone->mean_hz / (comb->scale * comb->head.mean_hz));
        if (n >= 1 && n <= comb->n_strong &&
            encounter(&comb->head, n * comb->scale, tone, m, scope).gap <= 0.5)
            return true;
    }
    return false;
}
