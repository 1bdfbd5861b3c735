#include "sift/stages.h"

#include "model/statistics.h"

#include <math.h>

/* Power that one row has and another lacks is real above this significance, and noise below that.
 */
static const double CLEARLY_REAL = 6, PLAINLY_NOISE = 3.5;

/* No pulse has this share of its power in every third harmonic, or in fewer. */
static const double MOST_OF_THE_POWER = 0.6;

static const uint8_t primes[] = {2, 3, 5, 7};

static const Tone *find_row(const ToneList *list, const Tone *head, uint32_t up, uint32_t down,
                            bool taken_too)
{
    const Tone *best = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const Tone *tone = &list->tones[i];
        if (tones_agree(head, up, tone, down, &list->scope) && (taken_too || !list->is_taken[i]) &&
            (!best || tone->rank > best->rank))
            best = tone;
    }
    return best;
}

const Tone *find_relative(const ToneList *list, const Tone *head, uint32_t up, uint32_t down)
{
    return find_row(list, head, up, down, false);
}

/* The same, unless a ratio with a smaller denominator fits that row too, as it often does among low
 * frequencies. */
static const Tone *find_at_simplest_ratio(const ToneList *list, const Tone *head, uint32_t up,
                                          uint32_t down)
{
    const Tone *row = find_relative(list, head, up, down);
    for (uint32_t m = 1; row && m < down; m++)
        if (tones_agree(head, (up * m + down / 2) / down, row, m, &list->scope))
            return NULL;
    return row;
}

/* ---- The head as a subharmonic ---- */

/* Whether a row at k times the head's frequency, which sums only some of the head's harmonics,
 * has all the power that matters. */
static bool multiple_holds_the_power(const ToneList *list, const Tone *head, uint32_t k)
{
    const Tone *multiple = find_relative(list, head, k, 1);
    if (!multiple || k * multiple->n_harmonics > head->n_harmonics)
        return false;
    const uint32_t n_others = head->n_harmonics - multiple->n_harmonics;
    if (terms_significance(head->sum - multiple->sum, n_others) < PLAINLY_NOISE)
        return multiple->excess > MOST_OF_THE_POWER * head->excess;
    return k > 2 && multiple->excess > MOST_OF_THE_POWER * head->excess;
}

/* The same for a multiple above the searched range, seen through another of its subharmonics. */
static bool unseen_multiple_holds_the_power(const ToneList *list, const Tone *head, uint32_t k)
{
    if (k > head->n_harmonics || find_row(list, head, k, 1, true))
        return false;
    for (uint32_t m = k + 1; m <= k + 3; m++) {
        const Tone *sibling = find_at_simplest_ratio(list, head, k, m);
        if (sibling && sibling->excess > 0.8 * head->excess &&
            sibling->significance > notable_significance(list->scope.n_sums))
            return true;
    }
    return false;
}

/* ---- The head as a harmonic ---- */

/* The most that the first n_terms harmonics of a frequency can hold, given the strength of its
 * row: a larger sum would have made a better one. */
static double largest_excess(double rank, uint32_t n_terms)
{
    double largest = 0;
    for (uint32_t level = 0; level < N_LEVELS && (1U << level) < 2 * n_terms; level++) {
        const double n_summed = 1U << level;
        if (2 * n_summed <= n_terms)
            continue;
        const double sum = rank >= 300 ? fmax((rank - SATURATED_SIGNIFICANCE) * sqrt(n_summed), 850)
                                       : sum_at_chance(pow(10, -rank), level);
        largest = fmax(largest, (sum - n_summed) * fmax(n_terms / n_summed, 1));
    }
    return largest;
}

/* Whether the row at n / m of the head's frequency has power between the head's harmonics. All it
 * can take from those is also in the row at n times the frequency. */
static bool has_power_between(const ToneList *list, const Tone *head, uint32_t n, uint32_t m)
{
    const Tone *row = find_at_simplest_ratio(list, head, n, m);
    if (!row)
        return false;
    double weakest_rank = INFINITY, highest_hz = 0;
    for (size_t i = 0; i < list->count; i++) {
        weakest_rank = fmin(weakest_rank, list->tones[i].rank);
        highest_hz = fmax(highest_hz, list->tones[i].mean_hz);
    }
    const Tone *whole = find_row(list, head, n, 1, true);
    if (!whole && n * head->mean_hz > highest_hz)
        return false;
    const uint32_t n_shared = row->n_harmonics / m;
    /* Only halves sum the very same bins; other rows may catch the peaks better. */
    const bool is_exact =
        m == 2 && whole && whole->n_harmonics == n_shared && whole->sweep == row->sweep;
    const double shared =
        is_exact
            ? 1.005 * whole->excess
            : (m == 2 ? 1.05 : 1.3) * largest_excess(whole ? whole->rank : weakest_rank, n_shared);
    return terms_significance(row->sum - shared - n_shared, row->n_harmonics - n_shared) >
           CLEARLY_REAL;
}

/* One row in the right place could be another source, unless it is at the fundamental itself. */
static bool is_harmonic(const ToneList *list, const Tone *head, uint32_t m)
{
    int evidence = 0;
    for (uint32_t n = 1; n <= 4 * m; n++)
        if (has_power_between(list, head, n, m))
            evidence += n == 1 ? 2 : 1;
    return evidence >= 2;
}

Ratio find_fundamental(const ToneList *list, const Tone *head)
{
    const bool is_notable = head->significance >= notable_significance(list->scope.n_sums);
    for (uint8_t k = is_notable ? MAX_HARMONICS : 4; k >= 2; k--)
        if (multiple_holds_the_power(list, head, k))
            return (Ratio){k, 1};
    if (!is_notable)
        return (Ratio){1, 1};

    Ratio ratio = {1, 1};
    for (size_t i = 0; i < COUNT_OF(primes);) {
        Tone lower = *head;
        lower.mean_hz /= ratio.down;
        if (ratio.down * primes[i] <= MAX_HARMONICS && is_harmonic(list, &lower, primes[i]))
            ratio.down = (uint8_t)(ratio.down * primes[i]);
        else
            i++;
    }
    for (uint8_t k = 8; k >= 2 && ratio.down == 1; k--)
        if (unseen_multiple_holds_the_power(list, head, k))
            return (Ratio){k, 1};
    return ratio;
}
