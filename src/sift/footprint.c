#include "sift/footprint.h"

#include "sift/comb.h"
#include "sift/sift.h"

#include <math.h>
#include <stdlib.h>

/* Beams that lie closer may overlap, and then see a pulsar alike. */
static const double SAME_PLACE_RAD = PI / 180 / 60;
static const double CLEARLY_NEARER = 0.7;
/* A beam that saw nothing may have had this much. */
static const double UNSEEN_EXCESS = 15;

/* Ratios of Fourier power, which goes as the square of a beam's gain. Side lobes lie below the
 * first. With less fall than the last, only noise sets the beams apart. */
static const double STEEP_FALL = 30, CLEAR_FALL = 10, SLIGHT_FALL = 2;
/* As a significance: chance puts the strong beams this near each other once in a thousand times. */
static const double COMPACT = 3;

/* DMs that differ by more than this share of those searched could agree by chance. */
static const double TELLING_SHARE = 0.125;
static const double MOST = 0.7, NEARLY_ALL = 0.85;

typedef enum { DM_IS_ZERO, DMS_DIFFER, DM_SAYS_NOTHING, DMS_AGREE } DmEvidence;

double dm_tolerance(double dm_pc_cm3, double spin_hz)
{
    return 5 + 0.15 * fabs(dm_pc_cm3) + 20 / spin_hz;
}

/* The chord, which is quick, and near enough to the angle. */
static double distance_rad(const double a[3], const double b[3])
{
    const double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return sqrt(x * x + y * y + z * z);
}

static int strongest_first(const void *left, const void *right)
{
    const Footstep *a = left, *b = right;
    return a->excess != b->excess ? COMPARE(b->excess, a->excess) : COMPARE(a->beam, b->beam);
}

static int nearest_first(const void *left, const void *right)
{
    const Footstep *a = left, *b = right;
    return a->distance != b->distance ? COMPARE(a->distance, b->distance)
                                      : COMPARE(a->beam, b->beam);
}

bool may_be_mains(double hz, double grid_hz)
{
    const double harmonic = round(hz / grid_hz);
    return harmonic >= 1 && harmonic <= MAINS_LINES &&
           fabs(hz / (harmonic * grid_hz) - 1) < MAINS_WINDOW;
}

/* Here and below, the strongest beam comes first. The share of the others' power at its DM. */
static double agreeing_share(const Footstep *steps, size_t count, double tolerance)
{
    double agreeing = 0, total = 0;
    for (size_t i = 1; i < count; i++) {
        total += steps[i].excess;
        agreeing += fabs(steps[i].dm_pc_cm3 - steps->dm_pc_cm3) <= tolerance ? steps[i].excess : 0;
    }
    return agreeing / total;
}

static DmEvidence weigh_dms(const Footstep *steps, size_t count, double spin_hz, bool is_dispersed)
{
    if (is_dispersed)
        return DMS_AGREE;
    const SkyBeam *beam = steps->beam;
    const double dm = steps->dm_pc_cm3, tolerance = dm_tolerance(dm, spin_hz);
    const double range = beam->high_dm_pc_cm3 - beam->low_dm_pc_cm3;
    if (!(range > 2 * tolerance))
        return DM_SAYS_NOTHING;
    if (dm < ZERO_DM_PC_CM3)
        return DM_IS_ZERO;
    if (agreeing_share(steps, count, tolerance) < MOST)
        return DMS_DIFFER;
    /* What has no dispersion is strongest at the lowest DM in every beam. */
    return dm > beam->low_dm_pc_cm3 + 1 &&
                   agreeing_share(steps, count, TELLING_SHARE * range) >= NEARLY_ALL
               ? DMS_AGREE
               : DM_SAYS_NOTHING;
}

static bool is_in_many_places(const Footstep *steps, size_t count)
{
    const double *places[MANY_BEAMS];
    size_t n_places = 0;
    for (size_t i = 0; i < count && steps[i].excess > 0 && n_places < MANY_BEAMS; i++) {
        bool is_new = true;
        for (size_t p = 0; p < n_places; p++)
            is_new &= distance_rad(places[p], steps[i].beam->direction) >= SAME_PLACE_RAD;
        if (is_new)
            places[n_places++] = steps[i].beam->direction;
    }
    return n_places == MANY_BEAMS;
}

/* The rest then come by their distance from it. */
static void sort_around_strongest(Footstep *steps, size_t count)
{
    for (size_t i = 0; i < count; i++)
        steps[i].distance = distance_rad(steps->beam->direction, steps[i].beam->direction);
    qsort(steps + 1, count - 1, sizeof *steps, nearest_first);
}

/* If strength had nothing to do with position, a strong beam's rank in distance would be uniform,
 * and minus its logarithm would be distributed as a power of noise is. */
static bool is_compact(const Footstep *steps, size_t count)
{
    static const double shares[] = {0.5, 0.1, 0};
    for (size_t s = 0; s < COUNT_OF(shares); s++) {
        double sum = 0;
        uint32_t n_strong = 0;
        for (size_t i = 1; i < count; i++) {
            if (steps[i].excess > shares[s] * steps->excess) {
                sum -= log(((double)i - 0.5) / (double)(count - 1));
                n_strong++;
            }
        }
        if (n_strong > 0 && terms_significance(sum, n_strong) >= COMPACT)
            return true;
    }
    return false;
}

/* A pulsar that reaches far beams reaches some of the near ones. */
static bool skips_its_neighbours(const Footstep *steps, size_t count)
{
    enum { N_NEIGHBOURS = 6 };
    for (size_t i = 1; i < MIN(count, N_NEIGHBOURS + 1); i++)
        if (steps[i].excess > 0)
            return false;
    return true;
}

static double excess_at_most(const Footstep *step)
{
    return fmax(step->excess, UNSEEN_EXCESS);
}

/* The strongest beam over the geometric mean of the farther half. */
static double measure_fall(const Footstep *steps, size_t count)
{
    const size_t first = (count + 1) / 2;
    double sum = 0;
    for (size_t i = first; i < count; i++)
        sum += log(excess_at_most(&steps[i]));
    return steps->excess / exp(sum / (double)(count - first));
}

/* No beam is much stronger than one that lies clearly nearer. */
static bool falls_steadily(const Footstep *steps, size_t count)
{
    double weakest_nearer = INFINITY;
    for (size_t i = 1, nearer = 1; i < count; i++) {
        for (; steps[nearer].distance < CLEARLY_NEARER * steps[i].distance; nearer++)
            weakest_nearer = fmin(weakest_nearer, excess_at_most(&steps[nearer]));
        if (steps[i].excess > SLIGHT_FALL * weakest_nearer)
            return false;
    }
    return true;
}

static bool has_beam_between(const Footstep *a, const Footstep *b, const Footstep *steps,
                             size_t count)
{
    const double *one = a->beam->direction, *other = b->beam->direction;
    const double nearer = CLEARLY_NEARER * distance_rad(one, other);
    for (size_t i = 0; i < count && nearer > SAME_PLACE_RAD; i++)
        if (distance_rad(steps[i].beam->direction, one) < nearer &&
            distance_rad(steps[i].beam->direction, other) < nearer)
            return true;
    return false;
}

/* For a signal in few beams: the others could not have listed it, and it is alike in two that are
 * no neighbours. */
static bool is_wherever_it_could_be(const Footstep *steps, size_t count)
{
    bool is_far_apart = false;
    for (size_t i = 1; i < count; i++) {
        if (steps[i].excess == 0 && CLEAR_FALL * steps[i].beam->hidden_excess < steps->excess)
            return false;
        if (CLEAR_FALL * steps[i].excess > steps->excess)
            is_far_apart |= has_beam_between(steps, &steps[i], steps, count);
    }
    return is_far_apart;
}

bool footprint_is_interference(Footstep *steps, size_t count, double spin_hz, bool is_dispersed)
{
    qsort(steps, count, sizeof *steps, strongest_first);
    if (count < MANY_BEAMS)
        return false;
    if (steps[MANY_BEAMS - 1].excess == 0)
        return is_wherever_it_could_be(steps, count);
    if (steps->excess > STEEP_FALL * steps[MANY_BEAMS - 1].excess)
        return false;
    const DmEvidence dms = weigh_dms(steps, count, spin_hz, is_dispersed);
    if (dms == DM_IS_ZERO)
        return true;
    const bool may_overlap = !is_in_many_places(steps, count);
    sort_around_strongest(steps, count);
    if (is_compact(steps, count))
        return false;
    const double fall = measure_fall(steps, count);
    if (may_overlap)
        return dms == DMS_DIFFER && fall < SLIGHT_FALL;
    if (dms == DMS_AGREE)
        return fall < SLIGHT_FALL || skips_its_neighbours(steps, count);
    return dms == DMS_DIFFER || fall < CLEAR_FALL || !falls_steadily(steps, count) ||
           may_be_mains(spin_hz, 50) || may_be_mains(spin_hz, 60);
}
