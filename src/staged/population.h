#ifndef PERIASTRON_STAGED_POPULATION_H
#define PERIASTRON_STAGED_POPULATION_H

#include "model/orbit_space.h"
#include "staged/records.h"

/* The orbits that a search expects, as seeded draws. The plan spends its work where they lie. */

typedef struct {
    OrbitSpace space; /* Its spread is not used. */
    /* Besides, and mostly, the kinds of binary that are known. docs/staged-search.md lists them. */
    bool has_known_kinds;
} Population;

enum { PACES_PER_OCTAVE = 32, N_PACES = 30 * PACES_PER_OCTAVE };

typedef struct {
    int pace; /* Its angular frequency, on a logarithmic scale. */
    double radius_lt_s, eccentricity, anomaly_rad, periastron_rad;
    double top_spin_hz; /* Pulsars in such orbits are no faster. */
} DrawnOrbit;

/* From 0 to 1: the number `which` that belongs to a draw. The orbit takes those below 8. */
double drawn_share(uint64_t draw, unsigned which);
DrawnOrbit draw_orbit(const Population *population, uint64_t draw);

/* How common pulsars are for each hertz, relative to the slowest. */
double spin_density(double spin_hz);

/* What sinusoids look like over one length of time. Filled as it is used. */
typedef struct {
    double length_s;
    bool is_known[N_PACES];
    double orders[N_PACES][N_ORDERS + 3];
} Response;

/* An orbit's lead over a span, in seconds rms along each Legendre order. */
typedef struct {
    double orders[N_ORDERS];
    double remainder; /* What those leave out. */
} Lead;

void response_reset(Response *response, double length_s);
Lead lead_over_span(Response *response, const DrawnOrbit *orbit, double middle_s);

#endif
