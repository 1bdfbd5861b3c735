#include "model/orbit_space.h"

#include "model/eccentric.h"

#include <math.h>

/* G times the Sun's mass, over c cubed. */
static const double SOLAR_MASS_S = 4.925490947641267e-6;

/* Faster orbits need relativity, which the search leaves out. */
static const double MAX_SPEED_OVER_C = 0.1;

double orbit_space_max_radius(const OrbitSpace *space, double period_s)
{
    const double seconds_per_rad = period_s / (2 * PI);
    const double total_mass = space->pulsar_mass + space->companion_mass;
    return space->alpha * space->companion_mass / total_mass *
           cbrt(SOLAR_MASS_S * total_mass * seconds_per_rad * seconds_per_rad);
}

Status orbit_space_check(const OrbitSpace *space, Error *err)
{
    const struct {
        const char *name;
        double value, low, high;
    } limits[] = {
        {"duration in seconds", space->duration_s, 1e-6, 1e7},
        {"highest frequency in Hz", space->f0_hz, 1e-6, 1e6},
        {"shortest period in seconds", space->min_period_s, 1, 1e8},
        {"longest period in seconds", space->max_period_s, space->min_period_s, 1e8},
        {"pulsar's mass", space->pulsar_mass, 0.1, 100},
        {"companion's mass", space->companion_mass, 0, 1e7},
        {"alpha", space->alpha, 0, 1},
        {"largest eccentricity", space->max_eccentricity, 0, MAX_ECCENTRICITY},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (!(limits[i].value >= limits[i].low && limits[i].value <= limits[i].high))
            return fail(err, STATUS_BAD_VALUE, "the bank's %s must be from %g to %g, not %g",
                        limits[i].name, limits[i].low, limits[i].high, limits[i].value);

    const double e = space->max_eccentricity;
    if (e > 0 && space->spread != SPREAD_UNIFORM)
        return fail(err, STATUS_BAD_VALUE, "eccentric orbits have only the uniform spread");
    const double period_s = space->min_period_s;
    if (space->duration_s > MAX_ORBITS_OBSERVED * period_s)
        return fail(err, STATUS_BAD_VALUE,
                    "an observation of %g s spans more than %d orbits of %g s, too many to "
                    "cover; search a shorter part, or only longer periods",
                    space->duration_s, MAX_ORBITS_OBSERVED, period_s);
    const double speed_over_c =
        orbit_space_max_radius(space, period_s) * 2 * PI / period_s * sqrt((1 + e) / (1 - e));
    if (speed_over_c > MAX_SPEED_OVER_C)
        return fail(err, STATUS_BAD_VALUE,
                    "these masses and periods give orbits at %.2g of the speed of light; the limit "
                    "is %g",
                    speed_over_c, MAX_SPEED_OVER_C);
    return STATUS_OK;
}
