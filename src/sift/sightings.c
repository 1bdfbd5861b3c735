#include "sift/sightings.h"

#include "base/memory.h"
#include "sift/comb.h"
#include "timing/timing_model.h"

#include <math.h>
#include <stdlib.h>

/* Beams of different times count only if this share of all saw the signal, because in a big survey
 * some pulsars have one frequency by chance. */
static const double MANY_BEAMS_SHARE = 0.05;

/* A line that is only near must have the first share of the suspect's power, and one that is only
 * related the second. What is alike lies within that factor of it. */
static const double NEAR_SHARE = 0.5, RELATED_SHARE = 0.1, ALIKE_FACTOR = 4;
/* A source may be named by a harmonic up to the first, and by a fraction of mains down to one over
 * the second. */
enum { HIGHEST_STAND_IN = 16, LOWEST_MAINS_FRACTION = 4 };

/* In one range of frequency, so that the work stays linear. */
enum { MAX_COMPARED = 1 << 15 };

bool beams_are_at_once(const SkyBeam *own, const SkyBeam *other)
{
    return fabs(other->start_mjd - own->start_mjd) * DAY_S < own->duration_s;
}

Status sightings_add(Sightings *sightings, Sighting sighting, Error *err)
{
    Sighting *items = grow_array(sightings->items, &sightings->capacity, sightings->count + 1,
                                 sizeof *items, err);
    if (!items)
        return STATUS_NO_MEMORY;
    sightings->items = items;
    items[sightings->count++] = sighting;
    return STATUS_OK;
}

static int compare_kinds(const Sighting *a, const Sighting *b)
{
    int order = COMPARE(a->beam, b->beam);
    order = order ? order : COMPARE(a->is_on_a_line, b->is_on_a_line);
    return order ? order : COMPARE(a->n_harmonics, b->n_harmonics);
}

static int by_frequency(const void *left, const void *right)
{
    const Sighting *a = left, *b = right;
    int order = COMPARE(a->hz, b->hz);
    order = order ? order : compare_kinds(a, b);
    order = order ? order : COMPARE(b->excess, a->excess);
    return order ? order : COMPARE(a->dm_pc_cm3, b->dm_pc_cm3);
}

static int by_kind(const void *left, const void *right)
{
    const int order = compare_kinds(left, right);
    return order ? order : by_frequency(left, right);
}

/* Of a beam's rows in one bin, as from all its DMs, only the strongest stays. */
static void thin_out(Sightings *sightings)
{
    Sighting *items = sightings->items;
    qsort(items, sightings->count, sizeof *items, by_kind);
    size_t n_kept = 0;
    for (size_t i = 0; i < sightings->count; i++) {
        const double duration_s = sightings->beams[items[i].beam].duration_s;
        if (n_kept == 0 || compare_kinds(&items[n_kept - 1], &items[i]) != 0 ||
            floor(items[n_kept - 1].hz * duration_s) != floor(items[i].hz * duration_s))
            items[n_kept++] = items[i];
        else if (items[i].excess > items[n_kept - 1].excess)
            items[n_kept - 1] = items[i];
    }
    sightings->count = n_kept;
}

Status sightings_index(Sightings *sightings, Error *err)
{
    if (sightings->count > 0) {
        thin_out(sightings);
        qsort(sightings->items, sightings->count, sizeof(Sighting), by_frequency);
    }
    for (size_t b = 0; b < sightings->n_beams; b++)
        sightings->has_full_results |= sightings->beams[b].hidden_excess > 0;
    sightings->steps = allocate(sightings->n_beams, sizeof(Footstep), err);
    sightings->footprint = allocate(sightings->n_beams, sizeof(Footstep), err);
    sightings->seen = allocate(sightings->n_beams, sizeof(uint32_t), err);
    return sightings->steps && sightings->footprint && sightings->seen ? STATUS_OK
                                                                       : STATUS_NO_MEMORY;
}

static size_t first_from(const Sightings *sightings, double hz)
{
    size_t low = 0, high = sightings->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (sightings->items[middle].hz < hz)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void note(Sightings *sightings, const Sighting *sighting)
{
    Footstep *step = &sightings->steps[sighting->beam];
    if (step->excess == 0)
        sightings->seen[sightings->n_seen++] = sighting->beam;
    if (sighting->excess > step->excess)
        *step = (Footstep){.excess = sighting->excess, .dm_pc_cm3 = sighting->dm_pc_cm3};
}

static void forget(Sightings *sightings)
{
    while (sightings->n_seen > 0)
        sightings->steps[sightings->seen[--sightings->n_seen]].excess = 0;
}

static void start_over(Sightings *sightings, const Suspect *suspect)
{
    forget(sightings);
    note(sightings, &suspect->head);
}

/* Which sightings are taken for the suspect's own signal. */
typedef struct {
    double low_hz, high_hz;
    double least_share;   /* Of the suspect's power, for one on a line. */
    bool takes_fractions; /* They lie too densely to count unless they are like its head. */
    bool must_be_alike, must_have_its_dm, is_of_any_time;
} Match;

static bool matches(const Sighting *other, const Suspect *suspect, const Match *match)
{
    const Sighting *head = &suspect->head;
    const double share = other->excess / head->excess;
    const bool is_alike = share < ALIKE_FACTOR && share > 1 / ALIKE_FACTOR;
    if ((suspect->is_dispersed || match->must_have_its_dm) &&
        fabsf(other->dm_pc_cm3 - head->dm_pc_cm3) > dm_tolerance(head->dm_pc_cm3, suspect->spin_hz))
        return false;
    if (other->is_on_a_line)
        return share >= match->least_share && (is_alike || !match->must_be_alike);
    return match->takes_fractions && other->n_harmonics == head->n_harmonics && is_alike;
}

static void collect(Sightings *sightings, const Suspect *suspect, Match match)
{
    const SkyBeam *own = &sightings->beams[suspect->head.beam];
    const size_t first = first_from(sightings, match.low_hz);
    const size_t end = MIN(sightings->count, first + MAX_COMPARED);
    for (size_t i = first; i < end && sightings->items[i].hz <= match.high_hz; i++) {
        const Sighting *other = &sightings->items[i];
        if (matches(other, suspect, &match) &&
            (match.is_of_any_time || beams_are_at_once(own, &sightings->beams[other->beam])))
            note(sightings, other);
    }
}

/* The first and the last of the beams at once with the suspect's, or of all. */
static void find_company(size_t range[2], const Sightings *sightings, const Suspect *suspect,
                         bool is_of_any_time)
{
    const SkyBeam *beams = sightings->beams, *own = &beams[suspect->head.beam];
    range[0] = is_of_any_time ? 0 : suspect->head.beam;
    range[1] = is_of_any_time ? sightings->n_beams - 1 : suspect->head.beam;
    while (range[0] > 0 && beams_are_at_once(own, &beams[range[0] - 1]))
        range[0]--;
    while (range[1] + 1 < sightings->n_beams && beams_are_at_once(own, &beams[range[1] + 1]))
        range[1]++;
}

/* Judges what has been collected, beside the beams that saw nothing. */
static bool is_interference(Sightings *sightings, const Suspect *suspect, bool is_of_any_time)
{
    size_t range[2], count = 0;
    find_company(range, sightings, suspect, is_of_any_time);
    for (size_t b = range[0]; b <= range[1]; b++) {
        sightings->footprint[count] = sightings->steps[b];
        sightings->footprint[count++].beam = &sightings->beams[b];
    }
    return footprint_is_interference(sightings->footprint, count, suspect->spin_hz,
                                     suspect->is_dispersed);
}

static Match around(double hz, double reach_hz)
{
    return (Match){.low_hz = hz - reach_hz, .high_hz = hz + reach_hz};
}

static bool own_beam_lacks(Sightings *sightings, const Suspect *suspect, Match match)
{
    match.least_share = 0;
    forget(sightings);
    collect(sightings, suspect, match);
    return sightings->steps[suspect->head.beam].excess == 0;
}

/* A line that wanders leaves other fragments in each beam: on both sides of this one, or, if this
 * is the outermost, on one side in most beams but its own. */
static bool lies_in_a_wandering_line(Sightings *sightings, const Suspect *suspect, double bin_hz)
{
    const double hz = suspect->head.hz, wander_hz = WANDER * hz + bin_hz;
    const Match sides[] = {{hz - wander_hz, hz - bin_hz, .least_share = NEAR_SHARE},
                           {hz + bin_hz, hz + wander_hz, .least_share = NEAR_SHARE}};
    size_t n_sides = 0, range[2];
    for (size_t s = 0; s < COUNT_OF(sides); s++) {
        start_over(sightings, suspect);
        collect(sightings, suspect, sides[s]);
        if (sightings->n_seen < MANY_BEAMS || !is_interference(sightings, suspect, false))
            continue;
        n_sides++;
        const bool is_lacking = own_beam_lacks(sightings, suspect, sides[s]);
        find_company(range, sightings, suspect, false);
        if (is_lacking && 2 * sightings->n_seen > range[1] - range[0])
            return true;
    }
    return n_sides == COUNT_OF(sides);
}

/* Once enough beams match, all that they saw there is judged. */
static bool is_interference_at(Sightings *sightings, const Suspect *suspect, Match match)
{
    start_over(sightings, suspect);
    collect(sightings, suspect, match);
    if (sightings->n_seen < MANY_BEAMS)
        return false;
    collect(sightings, suspect, (Match){.low_hz = match.low_hz, .high_hz = match.high_hz});
    return is_interference(sightings, suspect, false);
}

/* One of the harmonics that it adds up is a line that could give it all its power. */
static bool sums_a_line(Sightings *sightings, const Suspect *suspect, double bin_hz)
{
    for (unsigned k = 2; k <= suspect->head.n_harmonics; k++) {
        Match match = around(k * suspect->head.hz, (0.5 + 0.25 * k) * bin_hz);
        match.least_share = NEAR_SHARE;
        match.must_be_alike = true;
        if (is_interference_at(sightings, suspect, match))
            return true;
    }
    return false;
}

/* It is a harmonic of what the other beams saw, and its own did not. */
static bool stands_in_for_a_line(Sightings *sightings, const Suspect *suspect, double bin_hz)
{
    for (unsigned k = 2; k <= HIGHEST_STAND_IN; k++) {
        Match match = around(suspect->spin_hz / k, 0.5 * bin_hz);
        match.least_share = RELATED_SHARE;
        if (own_beam_lacks(sightings, suspect, match) &&
            is_interference_at(sightings, suspect, match))
            return true;
    }
    return false;
}

/* The other way round: what has been collected lacks one beam, which names it by a harmonic. */
static void add_stand_ins(Sightings *sightings, const Suspect *suspect, double bin_hz)
{
    for (unsigned k = 2; k <= HIGHEST_STAND_IN && sightings->n_seen == MANY_BEAMS - 1; k++) {
        Match match = around(k * suspect->spin_hz, (0.5 + 0.25 * k) * bin_hz);
        match.must_be_alike = true;
        collect(sightings, suspect, match);
    }
}

/* Mains leaves other harmonics, and other fragments of each, in every beam. */
static bool belongs_to_mains(Sightings *sightings, const Suspect *suspect, double grid_hz)
{
    bool is_near =
        may_be_mains(suspect->head.hz, grid_hz) || may_be_mains(suspect->spin_hz, grid_hz);
    for (unsigned k = 2; k <= MIN(suspect->head.n_harmonics, LOWEST_MAINS_FRACTION); k++)
        is_near |= fabs(k * suspect->head.hz / grid_hz - 1) < MAINS_WINDOW;
    start_over(sightings, suspect);
    for (unsigned k = 1; k <= MAINS_LINES && is_near && !suspect->is_dispersed; k++) {
        Match match = around(k * grid_hz, MAINS_WINDOW * k * grid_hz);
        match.least_share = RELATED_SHARE;
        match.must_have_its_dm = true;
        collect(sightings, suspect, match);
    }
    return sightings->n_seen >= MANY_BEAMS;
}

static bool is_seen_too_often(Sightings *sightings, const Suspect *suspect)
{
    Match match = around(suspect->spin_hz, suspect->reach_hz);
    match.is_of_any_time = true;
    start_over(sightings, suspect);
    collect(sightings, suspect, match);
    return sightings->n_seen >= MANY_BEAMS &&
           (double)sightings->n_seen >=
               fmin(MANY_BEAMS_SHARE * (double)sightings->n_beams, MAX_COMPARED / 8.0) &&
           is_interference(sightings, suspect, true);
}

bool sightings_show_interference(Sightings *sightings, const Suspect *suspect)
{
    /* Noise decides which row heads a source in each beam, and at what spin. */
    const double bin_hz = 1 / sightings->beams[suspect->head.beam].duration_s;
    Match at_head = around(suspect->head.hz, bin_hz);
    at_head.takes_fractions = true;
    start_over(sightings, suspect);
    collect(sightings, suspect, at_head);
    collect(sightings, suspect, around(suspect->spin_hz, suspect->reach_hz));
    add_stand_ins(sightings, suspect, bin_hz);
    if (sightings->n_seen >= MANY_BEAMS)
        return is_interference(sightings, suspect, false);
    return (sightings->n_seen > 1 && sightings->has_full_results &&
            is_interference(sightings, suspect, false)) ||
           lies_in_a_wandering_line(sightings, suspect, bin_hz) ||
           sums_a_line(sightings, suspect, bin_hz) ||
           stands_in_for_a_line(sightings, suspect, bin_hz) ||
           belongs_to_mains(sightings, suspect, 50) || belongs_to_mains(sightings, suspect, 60) ||
           is_seen_too_often(sightings, suspect);
}

void sightings_free(Sightings *sightings)
{
    free(sightings->items);
    free(sightings->steps);
    free(sightings->footprint);
    free(sightings->seen);
    *sightings = (Sightings){0};
}
