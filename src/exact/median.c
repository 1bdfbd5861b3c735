/* A running median wanders slowly, so only a narrow band of values around it is kept sorted. The
 * rest are just counted as they enter and leave. When the median walks out of the band, one pass
 * over the window makes a new one. */
#include "exact/median.h"

#include "base/status.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* The sorted window is n_below values of at most `low`, the band, and values of at least `high`. */
typedef struct {
    double *sorted;
    size_t count, n_below;
    double low, high;
    size_t box, width, least_width; /* The width is the count to aim for. */
    size_t n_moved;                 /* Spent on keeping this band sorted. */
} Band;

/* Values that are not negative compare like their bits. */
static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double value_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Moves the values whose bits are under `limit` to the front, without a branch. */
static size_t partition(double *values, size_t count, uint64_t limit)
{
    size_t n_front = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[n_front];
        values[n_front] = value;
        n_front += bits_of(value) < limit;
    }
    return n_front;
}

static void sort_few(double *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        double carried = values[i];
        for (size_t j = 0; j < i; j++) {
            const double here = values[j];
            values[j] = MIN(here, carried);
            carried = MAX(carried, here);
        }
        values[i] = carried;
    }
}

/* From scattered places, so that no regular pattern in the values defeats it. */
static double choose_pivot(const double *values, size_t count)
{
    const uint64_t hash = (count + 1) * 0x9E3779B97F4A7C15U;
    const double a = values[(hash >> 48) * count >> 16];
    const double b = values[(hash >> 32 & 0xFFFF) * count >> 16];
    const double c = values[(hash >> 16 & 0xFFFF) * count >> 16];
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

/* A quicksort that finishes only the places from `first` up to `end`. */
static void sort_part(double *values, size_t count, const double *first, const double *end)
{
    while (values < end && values + count > first) {
        if (count <= 12) {
            sort_few(values, count);
            return;
        }
        const uint64_t pivot = bits_of(choose_pivot(values, count));
        size_t n_front = partition(values, count, pivot);
        if (n_front == 0)
            n_front = partition(values, count, pivot + 1);
        else
            sort_part(values, n_front, first, end);
        values += n_front;
        count -= n_front;
    }
}

static bool holds_median(const Band *band)
{
    return band->n_below <= (band->box - 1) / 2 && band->box / 2 < band->n_below + band->count;
}

static void rebuild_by_rank(Band *band, const double *window)
{
    const size_t middle = (band->box - 1) / 2, first = middle - MIN(middle, band->width / 2);
    band->n_below = first;
    band->count = band->box - 2 * first;
    memcpy(band->sorted, window, band->box * sizeof *window);
    sort_part(band->sorted, band->box, band->sorted + first, band->sorted + first + band->count);
    memmove(band->sorted, band->sorted + first, band->count * sizeof *window);
    band->low = band->sorted[0];
    band->high = band->sorted[band->count - 1];
}

/* Cheaper, but may fail: guesses the limits from the old band's density. */
static bool rebuild_by_value(Band *band, const double *window)
{
    const double centre = band->n_below > (band->box - 1) / 2 ? band->low : band->high;
    const double reach =
        (band->high - band->low) * (double)band->width / (double)(2 * band->count + 1);
    band->low = centre > reach ? centre - reach : 0;
    band->high = centre + reach;
    const uint64_t low = bits_of(band->low), span = bits_of(band->high) - low;
    double *kept = band->sorted;
    size_t count = 0, n_below = 0;
    for (size_t i = 0, box = band->box; i < box; i++) {
        const uint64_t bits = bits_of(window[i]);
        memcpy(kept + count, &bits, sizeof bits);
        n_below += bits < low;
        count += bits - low <= span;
    }
    band->count = count;
    band->n_below = n_below;
    if (!holds_median(band) || count > 2 * band->width)
        return false;
    sort_part(kept, count, kept, kept + count);
    return true;
}

/* A band may move this many boxes' worth of values before a narrower one is made. */
enum { MOST_BOXES_MOVED = 64 };

/* A trend wears a narrow band out quickly, and a wide one is dear to keep sorted. */
static void rebuild(Band *band, const double *window, size_t n_steps_lasted)
{
    if (n_steps_lasted < band->box / 16 && band->n_moved < MOST_BOXES_MOVED / 4 * band->box)
        band->width = MIN(2 * band->width, band->box);
    else
        band->width = MAX(band->width / 2, band->least_width);
    band->n_moved = 0;
    if (holds_median(band) || !rebuild_by_value(band, window))
        rebuild_by_rank(band, window);
}

static inline size_t count_at_most(const Band *band, uint64_t bits)
{
    if (band->count == 0)
        return 0;
    size_t at = 0;
    for (size_t left = band->count; left > 1; left -= left / 2)
        at = bits_of(band->sorted[at + left / 2]) <= bits ? at + left / 2 : at;
    return at + (bits_of(band->sorted[at]) <= bits);
}

static void band_insert(Band *band, double value)
{
    const size_t at = count_at_most(band, bits_of(value)), n_after = band->count++ - at;
    memmove(band->sorted + at + 1, band->sorted + at, n_after * sizeof value);
    band->sorted[at] = value;
    band->n_moved += n_after;
}

static void band_remove(Band *band, double value)
{
    const size_t at = count_at_most(band, bits_of(value));
    if (at == 0 || band->sorted[at - 1] != value) {
        /* It ties with a limit, and was left outside. */
        band->n_below -= value == band->low;
        return;
    }
    const size_t n_after = band->count-- - at;
    memmove(band->sorted + at - 1, band->sorted + at, n_after * sizeof value);
    band->n_moved += n_after;
}

/* Not inlined, which leaves slide() its registers. Returns whether the band is worth keeping. */
static __attribute__((noinline)) bool exchange(Band *band, double entering, double leaving)
{
    if (entering >= band->low && entering <= band->high)
        band_insert(band, entering);
    if (leaving >= band->low && leaving <= band->high)
        band_remove(band, leaving);
    return band->n_moved <= MOST_BOXES_MOVED * band->box;
}

/* Writes medians from `at` on while the band serves, and returns where it stopped. */
static __attribute__((noinline)) double *slide(Band *band, double *at, const double *last)
{
    const size_t box = band->box, second = 1 - box % 2;
    const uint64_t low = bits_of(band->low), span = bits_of(band->high) - low;
    const double *sorted = band->sorted, *sorted_second = sorted + second;
    size_t place = (box - 1) / 2 - band->n_below, n_places = band->count - second;
    while (place < n_places) {
        const uint64_t leaving = bits_of(*at);
        *at = 0.5 * (sorted[place] + sorted_second[place]);
        if (at++ == last)
            break;
        const uint64_t entering = bits_of(at[box - 1]);
        place += leaving < low;
        place -= entering < low;
        if (__builtin_expect(MIN(entering - low, leaving - low) <= span, 0)) {
            band->n_below = (box - 1) / 2 - place;
            n_places =
                exchange(band, value_of(entering), value_of(leaving)) ? band->count - second : 0;
            place = (box - 1) / 2 - band->n_below;
        }
    }
    band->n_below = (box - 1) / 2 - place;
    return at;
}

void running_median(double *values, size_t n_medians, uint32_t box, double *scratch)
{
    if (n_medians == 0)
        return;
    /* In noise, a band this wide lasts for about a box. */
    const size_t width = (size_t)(2 * sqrt(box));
    Band band = {.sorted = scratch, .box = box, .width = width, .least_width = width};
    rebuild_by_rank(&band, values);
    const double *last = values + n_medians - 1;
    for (double *start = values, *stop; (stop = slide(&band, start, last)) <= last; start = stop)
        rebuild(&band, stop, (size_t)(stop - start));
}
