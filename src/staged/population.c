#include "staged/population.h"

#include <gsl/gsl_sf_bessel.h>
#include <math.h>
#include <string.h>

#define HOUR_S 3600.0
#define SLOWEST_OMEGA (2 * PI / 1e8)
/* Half a span's angle, beyond which the orders that we keep hold little of a sinusoid. */
#define WIDEST_ANGLE_RAD 8.0

/* Broad classes from the literature on compact binaries, and no single pulsar's values. */
static const struct {
    double share, lightest, heaviest, shortest_s, longest_s, top_spin_hz, eccentric_share;
} KINDS[] = {
    {0.33, 0.005, 0.07, 0.8 * HOUR_S, 16 * HOUR_S, INFINITY, 0}, /* Black widows */
    {0.34, 0.08, 0.6, 1.5 * HOUR_S, 24 * HOUR_S, INFINITY, 0.1}, /* Redbacks, helium dwarfs */
    {0.08, 0.6, 1.6, 1.2 * HOUR_S, 24 * HOUR_S, 150, 0.6},       /* Heavy dwarfs, neutron stars */
};

double drawn_share(uint64_t draw, unsigned which)
{
    /* Multiplying and folding, so that any draw can be made without those before it. */
    uint64_t bits = (draw * 64 + which + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return ((double)((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
}

static double omega_of(int pace)
{
    return SLOWEST_OMEGA * exp2((double)pace / PACES_PER_OCTAVE);
}

static DrawnOrbit orbit_in(const OrbitSpace *space, double period_s, double share, uint64_t draw)
{
    return (DrawnOrbit){
        .pace = (int)lround(PACES_PER_OCTAVE * log2(2 * PI / period_s / SLOWEST_OMEGA)),
        .radius_lt_s = share * orbit_space_max_radius(space, period_s),
        .anomaly_rad = 2 * PI * drawn_share(draw, 3),
        .periastron_rad = 2 * PI * drawn_share(draw, 4),
        .top_spin_hz = space->f0_hz,
    };
}

DrawnOrbit draw_orbit(const Population *population, uint64_t draw)
{
    const double slowness = drawn_share(draw, 1), size = drawn_share(draw, 2);
    double choice = drawn_share(draw, 0);
    for (size_t k = 0; population->has_known_kinds && k < COUNT_OF(KINDS); k++) {
        choice -= KINDS[k].share;
        if (choice >= 0)
            continue;
        const double mass_ratio = KINDS[k].heaviest / KINDS[k].lightest;
        const OrbitSpace pair = {
            .f0_hz = KINDS[k].top_spin_hz,
            .pulsar_mass = 1.4,
            .companion_mass = KINDS[k].lightest * pow(mass_ratio, drawn_share(draw, 5)),
            .alpha = 1,
        };
        /* Even in the logarithm, but thinning out towards the shortest. */
        const double period_s =
            KINDS[k].shortest_s * pow(KINDS[k].longest_s / KINDS[k].shortest_s, pow(slowness, 0.7));
        DrawnOrbit orbit = orbit_in(&pair, period_s, sqrt(1 - size * size), draw);
        if (drawn_share(draw, 6) < KINDS[k].eccentric_share)
            orbit.eccentricity = 0.7 * drawn_share(draw, 7) * drawn_share(draw, 7);
        return orbit;
    }
    const OrbitSpace *space = &population->space;
    const double period_s =
        1 / (slowness / space->max_period_s + (1 - slowness) / space->min_period_s);
    DrawnOrbit orbit = orbit_in(space, period_s, size, draw);
    orbit.eccentricity = space->max_eccentricity * drawn_share(draw, 7);
    return orbit;
}

double spin_density(double spin_hz)
{
    return 1 / ((1 + spin_hz / 600) * (1 + pow(spin_hz / 720, 10))) + 0.002;
}

void response_reset(Response *response, double length_s)
{
    response->length_s = length_s;
    memset(response->is_known, 0, sizeof response->is_known);
}

/* Over -1 ... 1, sin(x u + angle) has sqrt(2 n + 1) j_n(x) sin(angle + n pi / 2) along order n. */
static void add_sinusoid(Lead *lead, Response *response, int pace, double size_s, double angle_rad)
{
    pace = MIN(MAX(pace, 0), N_PACES - 1);
    double *orders = response->orders[pace];
    if (!response->is_known[pace]) {
        const double half_angle_rad = fmax(omega_of(pace) * response->length_s / 2, 1e-9);
        gsl_sf_bessel_jl_steed_array(N_ORDERS + 2, fmin(half_angle_rad, WIDEST_ANGLE_RAD), orders);
        for (int n = 0; n < N_ORDERS + 3; n++)
            orders[n] *= sqrt(2 * n + 1);
        response->is_known[pace] = true;
    }
    const double sine = size_s * sin(angle_rad), cosine = size_s * cos(angle_rad);
    const double quarters[4] = {sine, cosine, -sine, -cosine};
    for (int n = 1; n <= N_ORDERS; n++)
        lead->orders[n - 1] += orders[n] * quarters[n % 4];
    lead->remainder += fabs(orders[N_ORDERS + 1] * cosine) + fabs(orders[N_ORDERS + 2] * sine);
}

Lead lead_over_span(Response *response, const DrawnOrbit *orbit, double middle_s)
{
    /* An eccentric orbit, to second order, adds sinusoids at twice and three times its pace. */
    enum { THRICE = 51 };
    const double anomaly_rad = orbit->anomaly_rad + omega_of(orbit->pace) * middle_s;
    const double radius = orbit->radius_lt_s, e = orbit->eccentricity;
    Lead lead = {{0}, 0};
    add_sinusoid(&lead, response, orbit->pace, radius, anomaly_rad + orbit->periastron_rad);
    if (e > 0) {
        add_sinusoid(&lead, response, orbit->pace + PACES_PER_OCTAVE, radius * e / 2,
                     2 * anomaly_rad + orbit->periastron_rad);
        add_sinusoid(&lead, response, orbit->pace + THRICE, radius * e * e * 3 / 8,
                     3 * anomaly_rad + orbit->periastron_rad);
    }
    return lead;
}
