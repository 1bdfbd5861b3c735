#include "sift/harmonics.h"

#include "base/memory.h"
#include "sift/comb.h"

#include <math.h>

enum { MOST_LINES = 4096, LARGEST_DIVISOR = 1000, FEWEST_TURNS = 4, MOST_SUMMED = 16 };

/* Beside a line this strong, no other harmonic that matters is lost in the noise. */
static const double BRIGHT_LINE = 60;
static const double LEAST_STRONG_LINE = 10, RARE_POWER = 10;
static const double LEAST_SHARE_KEPT = 0.4;
/* Significances of power between a comb's teeth. */
static const double CLEARLY_REAL = 6, LIKELY_REAL = 3.7, PLAINLY_NOISE = 2.5;

static double nyquist_hz(const PowerSpectrum *spectrum)
{
    return (double)(spectrum->n_bins - 1) * spectrum->bin_hz;
}

static double alias_hz(const PowerSpectrum *spectrum, double hz)
{
    return fabs(remainder(hz, 2 * nyquist_hz(spectrum)));
}

static size_t bin_of(const PowerSpectrum *spectrum, double hz)
{
    return (size_t)fmin(fmax(hz / spectrum->bin_hz + 0.5, 0), (double)(spectrum->n_bins - 1));
}

static double power_at(const PowerSpectrum *spectrum, double hz)
{
    return spectrum->powers[bin_of(spectrum, hz)];
}

/* Those above the Nyquist frequency count as noise. */
static double sum_harmonics(const PowerSpectrum *spectrum, double hz, uint32_t count)
{
    double sum = 0;
    for (uint32_t k = 1; k <= count; k++)
        sum += k * hz < nyquist_hz(spectrum) ? power_at(spectrum, k * hz) : 1;
    return sum;
}

/* Nearest bins give level stretches, of which this takes the middle. */
static double climb(const PowerSpectrum *spectrum, double *hz, double reach_hz, uint32_t count)
{
    const double step_hz = spectrum->bin_hz / 4 / count, centre_hz = *hz;
    const int n_steps = (int)ceil(reach_hz / step_hz);
    double best = -1;
    for (int step = -n_steps, first = step; step <= n_steps; step++) {
        const double sum = sum_harmonics(spectrum, centre_hz + step * step_hz, count);
        first = sum > best ? step : first;
        if (sum >= best)
            *hz = centre_hz + (first + step) * step_hz / 2;
        best = fmax(best, sum);
    }
    return best;
}

double harmonics_best_sum(const PowerSpectrum *spectrum, double *frequency_hz, uint32_t n_harmonics)
{
    return climb(spectrum, frequency_hz, spectrum->resolution_hz / 2, n_harmonics);
}

/* Each doubling of the harmonics halves the error, for as long as they hold power. The frequency
 * is taken to be right to a bin at harmonic n_known. */
static double sharpen(const PowerSpectrum *spectrum, double hz, uint32_t n_known)
{
    enum { MOST_FRUITLESS = 2 };
    double reach_hz = spectrum->resolution_hz / 2 / n_known;
    for (uint32_t count = 2 * n_known, n_fruitless = 0;
         count <= MOST_LINES && n_fruitless < MOST_FRUITLESS; count *= 2) {
        double better_hz = hz;
        const double sum = climb(spectrum, &better_hz, reach_hz, count);
        const double added = sum - sum_harmonics(spectrum, better_hz, count / 2);
        n_fruitless = terms_significance(added, count / 2) < PLAINLY_NOISE ? n_fruitless + 1 : 0;
        if (n_fruitless == 0) {
            hz = better_hz;
            reach_hz = spectrum->resolution_hz / count;
        }
    }
    return hz;
}

/* ---- The spin ---- */

/* The harmonics of hz / m that are none of hz. */
typedef struct {
    uint32_t count;
    double sum, largest;
    double capped_sum;            /* So that another source's few lines count for little. */
    double beside, beside_capped; /* The same just off those frequencies, as means. */
} Between;

static void add_between(Between *between, const PowerSpectrum *spectrum, double hz,
                        double spacing_hz)
{
    static const double offsets[] = {-1, -0.6, 0.6, 1}, cap = 8;
    const size_t n_offsets = COUNT_OF(offsets);
    const double off_hz = fmin(4 * spectrum->resolution_hz, spacing_hz / 2);
    const double power = power_at(spectrum, hz);
    between->count++;
    between->sum += power;
    between->largest = fmax(between->largest, power);
    between->capped_sum += fmin(power, cap);
    for (size_t i = 0; i < n_offsets; i++) {
        const double beside = power_at(spectrum, hz + offsets[i] * off_hz);
        between->beside += beside / (double)n_offsets;
        between->beside_capped += fmin(beside, cap) / (double)n_offsets;
    }
}

/* Pulses that vary put a floor under the spectrum, whose ups and downs repeat from each harmonic to
 * the next. Many lines of that are no better evidence than one. `most_floor` limits its mean. */
static bool holds_power(const Between *between, double most_floor, double needed)
{
    const double level = fmax(between->beside / between->count, 1);
    if (between->sum / between->count - 1 < RARE_POWER * fmin(level, most_floor))
        return false;
    const double capped_level = fmax(between->beside_capped / between->count, 1);
    return terms_significance(between->capped_sum / capped_level, between->count) > needed ||
           (between->count > 1 && between->count <= MOST_SUMMED &&
            terms_significance((between->sum - between->largest) / level, between->count - 1) >
                needed);
}

/* Two or three pulses a turn may be alike to a few percent, and more of them not at all. Weaker
 * neighbours are another source's, and so are just one or two strong ones. */
static bool towers_over_neighbours(const PowerSpectrum *spectrum, double hz, uint32_t m)
{
    const double power = power_at(spectrum, hz);
    double neighbours = 0;
    uint32_t n_alike = 0;
    for (uint32_t n = MAX(m, 3) - 2; n <= m + 3; n++) {
        const double neighbour = n % m == 0 ? 0 : power_at(spectrum, hz * n / m);
        neighbours += neighbour;
        n_alike += 50 * neighbour > power;
    }
    const double contrast = m == 2 ? 1000 : m == 3 ? 100 : 3;
    return power > contrast * neighbours + 10 || (m > 3 && power > 10 * BRIGHT_LINE && n_alike < 3);
}

static bool is_harmonic(const PowerSpectrum *spectrum, double hz, uint32_t m, double needed)
{
    if (towers_over_neighbours(spectrum, hz, m))
        return false;
    Between between = {0};
    double harmonics = power_at(spectrum, hz), n_harmonics = 1;
    for (uint32_t n = 1, end = 2 * m; n <= MIN(2 * MOST_SUMMED * m, MOST_LINES); n++) {
        const bool is_last = hz * (n + 1) / m >= nyquist_hz(spectrum);
        if (n % m != 0) {
            add_between(&between, spectrum, hz * n / m, hz / m);
        } else {
            harmonics += power_at(spectrum, hz * n / m);
            n_harmonics++;
        }
        /* One line alone could be another source's, unless it is at the spin itself. */
        if (m == 2 && n == 1 && between.sum > 20 * fmax(between.beside / 4, 1) &&
            between.sum > 5 * between.beside)
            return true;
        if ((n == end || is_last) &&
            holds_power(&between, harmonics / n_harmonics * spectrum->resolution_hz / hz, needed))
            return true;
        if (is_last)
            break;
        end *= n == end ? 2 : 1;
    }
    return false;
}

static bool is_prime(uint32_t number)
{
    for (uint32_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return false;
    return true;
}

static double descend(const PowerSpectrum *spectrum, double hz)
{
    uint32_t divisor = 1;
    hz = sharpen(spectrum, hz, 1);
    for (uint32_t m = 2;
         divisor * m <= LARGEST_DIVISOR && hz / m >= FEWEST_TURNS * spectrum->resolution_hz;) {
        if (is_prime(m) && is_harmonic(spectrum, hz, m, CLEARLY_REAL)) {
            divisor *= m;
            hz = sharpen(spectrum, hz / m, divisor);
            m = 2;
        } else {
            m++;
        }
    }
    return hz;
}

/* The highest multiple whose own harmonics hold all of the sum that is not noise. */
static uint32_t telling_multiple(const PowerSpectrum *spectrum, double hz, uint32_t n_harmonics)
{
    const double sum = sum_harmonics(spectrum, hz, n_harmonics);
    for (uint32_t k = n_harmonics; k >= 2; k--) {
        const uint32_t count = n_harmonics / k;
        const double held = sum_harmonics(spectrum, k * hz, count);
        if (held - count > 0.7 * (sum - n_harmonics) &&
            terms_significance(sum - held, n_harmonics - count) < PLAINLY_NOISE)
            return k;
    }
    return 1;
}

/* Of what a sum holds above the noise. */
static double share_on_harmonics(const PowerSpectrum *spectrum, double hz, uint32_t n_harmonics,
                                 double spin_hz)
{
    double on = 0, all = 0;
    for (uint32_t k = 1; k <= n_harmonics && k * hz < nyquist_hz(spectrum); k++) {
        const double excess = fmax(power_at(spectrum, k * hz) - 1, 0);
        on += fabs(remainder(k * hz, spin_hz)) < spectrum->resolution_hz ? excess : 0;
        all += excess;
    }
    return all > 0 ? on / all : 1;
}

double harmonics_find_spin(const PowerSpectrum *spectrum, double frequency_hz, uint32_t n_harmonics)
{
    double strongest_hz = frequency_hz;
    for (uint32_t k = 2; k <= n_harmonics && k * frequency_hz < nyquist_hz(spectrum); k++)
        if (power_at(spectrum, k * frequency_hz) > power_at(spectrum, strongest_hz))
            strongest_hz = k * frequency_hz;
    const double spin_hz = descend(
        spectrum, power_at(spectrum, strongest_hz) > BRIGHT_LINE
                      ? strongest_hz
                      : frequency_hz * telling_multiple(spectrum, frequency_hz, n_harmonics));
    /* Another source's lines, or zapped ones, can lead astray from the strongest harmonic. */
    if (share_on_harmonics(spectrum, frequency_hz, n_harmonics, spin_hz) < LEAST_SHARE_KEPT)
        return frequency_hz;
    /* It takes less to keep an interpulse that the search has seen than to find one. */
    const bool has_doubled = fabs(spin_hz / 2 - frequency_hz) < spectrum->resolution_hz;
    return has_doubled && is_harmonic(spectrum, spin_hz, 2, LIKELY_REAL) ? spin_hz / 2 : spin_hz;
}

/* ---- The lines ---- */

static double mean_power(const PowerSpectrum *spectrum, double one_hz, double other_hz)
{
    const size_t first = bin_of(spectrum, fmin(one_hz, other_hz));
    const size_t last = bin_of(spectrum, fmax(one_hz, other_hz));
    double sum = 0;
    for (size_t bin = first; bin <= last; bin++)
        sum += spectrum->powers[bin];
    return sum / (double)(last - first + 1);
}

static ZapRange core_of(const PowerSpectrum *raw, ZapRange sweep, uint32_t k)
{
    const double centre_hz = alias_hz(raw, k * (sweep.low_hz + sweep.high_hz) / 2);
    const double half_hz = k * (sweep.high_hz - sweep.low_hz) / 2;
    return (ZapRange){centre_hz - half_hz, centre_hz + half_hz};
}

/* Of harmonic k, or what one bin would hold that is as unlikely to be noise. Undoing an orbit does
 * not gather an alias, so those are added up where they lie. */
static double line_power(const Spin *spin, uint32_t k)
{
    if (k * spin->hz < nyquist_hz(spin->steady))
        return power_at(spin->steady, k * spin->hz);
    const ZapRange core = core_of(spin->raw, spin->sweep, k);
    const double resolution_hz = spin->raw->resolution_hz;
    const double n_bins = fmin(2 + round((core.high_hz - core.low_hz) / resolution_hz), MOST_LINES);
    const double mean =
        mean_power(spin->raw, core.low_hz - resolution_hz, core.high_hz + resolution_hz);
    return M_LN10 * terms_significance(mean * n_bins, (uint32_t)n_bins);
}

/* Up to the last run of harmonics that holds more than noise. */
static uint32_t count_lines(const Spin *spin)
{
    enum { SHORTEST_RUN = 4, FADED_RUNS = 2 };
    uint32_t count = SHORTEST_RUN;
    for (uint32_t first = count, n_faded = 0; first < MOST_LINES && n_faded < FADED_RUNS;) {
        const uint32_t length = MIN(MAX(first / 4, SHORTEST_RUN), MOST_LINES - first);
        double sum = 0;
        for (uint32_t k = first + 1; k <= first + length; k++)
            sum += line_power(spin, k);
        first += length;
        n_faded = terms_significance(sum, length) < PLAINLY_NOISE ? n_faded + 1 : 0;
        count = n_faded == 0 ? first : count;
    }
    return count;
}

/* How far a line stands out from its core's edge on, in a direction of 1 or -1. A steady one's
 * skirt falls as the square of the distance. */
static double skirt_hz(const PowerSpectrum *raw, double edge_hz, int direction, double power,
                       double spacing_hz)
{
    double reach_hz =
        raw->resolution_hz + fmin(sqrt(power / 2) / PI * raw->resolution_hz, spacing_hz / 8);
    while (reach_hz < spacing_hz / 2) {
        const double more_hz = fmax(4 * raw->resolution_hz, reach_hz / 2);
        const double from_hz = edge_hz + direction * reach_hz;
        const double end_hz = edge_hz + direction * fmin(reach_hz + more_hz, spacing_hz / 2);
        if (mean_power(raw, from_hz, end_hz) < 1.5 + 3 * sqrt(raw->resolution_hz / more_hz))
            break;
        reach_hz = fmin(reach_hz + more_hz, spacing_hz / 2);
    }
    return reach_hz;
}

static SpectralLine measure_line(const Spin *spin, uint32_t k, double least_power)
{
    const PowerSpectrum *raw = spin->raw;
    const ZapRange core = core_of(raw, spin->sweep, k);
    const double power = fmax(line_power(spin, k), least_power), spacing_hz = spin->sweep.low_hz;
    const double edge_power = power / (1 + (core.high_hz - core.low_hz) / 2 / raw->resolution_hz);
    return (SpectralLine){core,
                          {core.low_hz - skirt_hz(raw, core.low_hz, -1, edge_power, spacing_hz),
                           core.high_hz + skirt_hz(raw, core.high_hz, 1, edge_power, spacing_hz)},
                          power};
}

/* An orbit that no template fits, or mains that wanders, covers more than the search has seen. The
 * strongest line shows how much. */
static ZapRange widened_sweep(const Spin *spin)
{
    const PowerSpectrum *raw = spin->raw;
    ZapRange sweep = spin->sweep;
    uint32_t k = 1;
    for (uint32_t other = 2; other <= MOST_SUMMED && other * sweep.high_hz < nyquist_hz(raw);
         other++)
        k = line_power(spin, other) > line_power(spin, k) ? other : k;
    const SpectralLine line = measure_line(spin, k, 0);
    const size_t first = bin_of(raw, line.zone.low_hz), last = bin_of(raw, line.zone.high_hz);
    double least = LEAST_STRONG_LINE;
    for (size_t bin = first; bin <= last; bin++)
        least = fmax(least, raw->powers[bin] / 5);
    for (size_t bin = first; bin <= last; bin++) {
        if (raw->powers[bin] < least)
            continue;
        sweep.low_hz = fmin(sweep.low_hz, ((double)bin * raw->bin_hz + raw->resolution_hz) / k);
        sweep.high_hz = fmax(sweep.high_hz, ((double)bin * raw->bin_hz - raw->resolution_hz) / k);
    }
    return sweep;
}

Status harmonics_list_lines(LineList *list, Spin spin, Error *err)
{
    spin.sweep = widened_sweep(&spin);
    uint32_t count = count_lines(&spin);
    /* Shifts by whole samples can line an alias up better at a wrong DM than at the right one. It
     * stays weaker than the last harmonics below the Nyquist frequency. */
    const uint32_t n_below = (uint32_t)fmin(nyquist_hz(spin.raw) / spin.hz, MOST_LINES);
    double alias_power = 0;
    for (uint32_t k = MAX(n_below, 2) - 1; k <= n_below && n_below <= count; k++)
        alias_power = fmax(alias_power, line_power(&spin, k));
    if (alias_power > LEAST_STRONG_LINE)
        count = MIN(MAX(count, 2 * n_below + 1), MOST_LINES);
    if (!(list->lines = allocate(count, sizeof(SpectralLine), err)))
        return STATUS_NO_MEMORY;
    for (uint32_t k = 1; k <= count; k++)
        list->lines[k - 1] = measure_line(&spin, k, k > n_below ? alias_power : 0);
    list->count = count;
    return STATUS_OK;
}

Leakage lines_leak(const LineList *list, ZapRange sweep, uint32_t n_harmonics, double resolution_hz)
{
    Leakage leak = {0};
    for (size_t i = 0; i < list->count; i++) {
        const SpectralLine *line = &list->lines[i];
        for (uint32_t k = 1; k <= n_harmonics; k++) {
            const double low_hz = k * sweep.low_hz, high_hz = k * sweep.high_hz;
            const double gap_hz = fmax(low_hz - line->core.high_hz, line->core.low_hz - high_hz);
            const double gap = fmax(gap_hz / resolution_hz - 1, 0);
            leak.power += line->power / (1 + 4 * gap * gap);
            leak.meets_zone |= low_hz <= line->zone.high_hz && high_hz >= line->zone.low_hz;
        }
    }
    return leak;
}

double lines_aliased_power(const LineList *list, const PowerSpectrum *spectrum, double frequency_hz,
                           uint32_t n_harmonics)
{
    /* Averaging the samples leaves little of those further up. */
    const double top_hz = nyquist_hz(spectrum), highest_hz = 6 * top_hz;
    double total = 0;
    for (uint32_t k = 1; k <= n_harmonics && k * frequency_hz < top_hz; k++) {
        const double power = power_at(spectrum, k * frequency_hz);
        bool is_alias = false;
        for (size_t i = 0; i < list->count; i++) {
            const SpectralLine *line = &list->lines[i];
            const double centre_hz = (line->core.low_hz + line->core.high_hz) / 2;
            const double reach_hz = line->core.high_hz - centre_hz + 2 * spectrum->resolution_hz;
            is_alias |= centre_hz > top_hz && centre_hz < highest_hz && 2 * line->power > power &&
                        fabs(alias_hz(spectrum, centre_hz) - k * frequency_hz) < reach_hz;
        }
        total += is_alias ? power : 0;
    }
    return total;
}

void spectrum_empty_lines(PowerSpectrum *spectrum, const LineList *list)
{
    for (size_t i = 0; i < list->count; i++)
        for (size_t bin = bin_of(spectrum, list->lines[i].zone.low_hz);
             bin <= bin_of(spectrum, list->lines[i].zone.high_hz); bin++)
            spectrum->powers[bin] = 0;
}
