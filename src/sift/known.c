#include "sift/known.h"

#include "sift/stages.h"

#include <math.h>

/* A bright pulsar shows in the sidelobes, so a match may lie this far out. */
static const double FIELD_RADII = 2, LEAST_REACH_DEG = 1;
static const double FAINT_MATCH_SIGNIFICANCE = 3;
static const double DM_DOUBT = 3, RELATIVE_DM_DOUBT = 0.1;
/* A source may be at up / down times the spin: a harmonic, a subharmonic, or a simple fraction. */
enum { MAX_HARMONIC = 64, MAX_SUBHARMONIC = 16, MAX_FRACTION_TERM = 5 };
/* To hide a new pulsar behind a known one is the worse mistake. So a ratio counts only if so small
 * a share of all frequencies would match one as simple. */
static const double HARMONIC_CHANCE = 0.02, FRACTION_CHANCE = 0.003;

/* A source as the barycentre sees it. */
typedef struct {
    const Source *source;
    double spin_hz, spread_hz, mjd;
    double searched_hz, n_sums;
} Sighting;

bool result_direction(double direction[3], const ResultFacts *facts)
{
    const Observation observation = result_observation(facts);
    direction_make(direction, observation.ra_deg, observation.dec_deg);
    return observation.ra_deg != 0 || observation.dec_deg != 0;
}

static Sighting sighting_of(const Source *source, const SourceList *list, const SiftInput *inputs)
{
    const Result *result = &inputs[source->input].result;
    const EarthMotion *motion = &list->motions[source->input];
    const SearchScope scope = search_scope(result);
    const double spin_hz = source->observed_frequency_hz / motion->rate;
    const double earth = motion->lacks & LACKS_DATE   ? MAX_EARTH_SPEED
                         : motion->lacks & LACKS_SITE ? MAX_SITE_SPEED
                                                      : 0;
    /* A template that fits only a part of the time gives a mean that is off by its own drift. */
    const double drift = fabs(orbit_motion(&source->orbit, scope.duration_s).speed -
                              orbit_motion(&source->orbit, 0).speed);
    return (Sighting){source,
                      spin_hz,
                      1 / scope.duration_s + spin_hz * (earth + drift / 2),
                      motion->lacks & LACKS_DATE ? 0 : result->facts.start_mjd,
                      fmax(result->facts.n_bins_searched * scope.bin_hz, spin_hz),
                      motion->n_beam_sums};
}

static bool dms_agree(const Source *source, double dm_pc_cm3)
{
    /* A slow pulsar's power hardly changes over a wide range. */
    const bool is_seen_there =
        dm_pc_cm3 >= source->low_dm_pc_cm3 && dm_pc_cm3 <= source->high_dm_pc_cm3;
    return is_seen_there ||
           !(fabs(source->dm_pc_cm3 - dm_pc_cm3) > DM_DOUBT + RELATIVE_DM_DOUBT * dm_pc_cm3);
}

/* Returns the share of all frequencies that would match as well, or INFINITY if this one does not.
 */
static double match_spin(double *harmonic, const Sighting *seen, const KnownPulsar *pulsar)
{
    double spread_hz;
    const double spin_hz = known_spin_hz(pulsar, seen->mjd, &spread_hz);
    const bool is_significant = seen->source->significance >= SIGNIFICANT;
    for (int down = 1; down <= (is_significant ? MAX_SUBHARMONIC : 1) && spin_hz > 0; down++) {
        const double up = round(seen->spin_hz / spin_hz * down), ratio = up / down;
        const double most_up = !is_significant             ? 1
                               : down == 1                 ? MAX_HARMONIC
                               : down <= MAX_FRACTION_TERM ? MAX_FRACTION_TERM
                                                           : 1;
        const double off_hz = fabs(seen->spin_hz - ratio * spin_hz),
                     window_hz = seen->spread_hz + ratio * spread_hz;
        const double chance = up * down * window_hz / seen->spin_hz;
        if (up < 1 || up > most_up || off_hz > window_hz ||
            (ratio != 1 && chance > (down == 1 ? HARMONIC_CHANCE : FRACTION_CHANCE)))
            continue;
        /* A faint one must stand out among the sums that were tried within the window. */
        const double n_sums = seen->n_sums * 2 * window_hz / seen->searched_hz;
        if (!is_significant &&
            seen->source->single_trial_significance - log10(n_sums) < FAINT_MATCH_SIGNIFICANCE)
            break;
        *harmonic = ratio;
        return chance * (1 + off_hz / window_hz);
    }
    return INFINITY;
}

void sources_name_known(SourceList *list, const SiftInput *inputs, const Catalogue *catalogue,
                        double field_radius_deg)
{
    const double reach_rad = fmax(FIELD_RADII * field_radius_deg, LEAST_REACH_DEG) * PI / 180;
    for (Source *source = list->sources; source < list->sources + list->count; source++) {
        double direction[3], least_chance = INFINITY;
        if (!result_direction(direction, &inputs[source->input].result.facts))
            continue;
        for (const KnownPulsar *pulsar = NULL;
             (pulsar = catalogue_next_near(catalogue, pulsar, direction, reach_rad));) {
            if (!dms_agree(source, pulsar->dm_pc_cm3))
                continue;
            const Sighting seen = sighting_of(source, list, inputs);
            double harmonic = 0;
            const double chance = match_spin(&harmonic, &seen, pulsar);
            if (chance < least_chance) {
                least_chance = chance;
                source->known = pulsar;
                source->known_harmonic = harmonic;
            }
        }
    }
}

void source_list_warn_of_lacks(const SourceList *list, bool wants_names, const Caller *caller)
{
    char text[LACKS_TEXT_BYTES];
    if (list->lacks)
        log_line(caller, LOG_WARN, "Barycentric frequencies are left empty where %s",
                 sightline_lacks_format(text, list->lacks));
    if (wants_names && list->lacks & LACKS_POSITION)
        log_line(caller, LOG_WARN, "Without a position, no source can be named from the catalogue");
}
