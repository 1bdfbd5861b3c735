#ifndef PERIASTRON_BANK_ORBIT_MAP_H
#define PERIASTRON_BANK_ORBIT_MAP_H

#include "bank/orbit_space.h"

/* Orbits as points in a flat space. A point's coordinates are the Legendre coefficients, from the
 * quadratic on, of the phase that the orbit adds during the observation. The squared distance
 * between two points is then the variance of the phase error left at the best spin frequency. */

enum { MAX_MAP_DIMS = 80, MAP_STEPS = 4096 };

/* The phase at time t is amplitude * sin(half_angle * (2 t / duration - 1) + middle phase). */
typedef struct {
    double half_angle_rad;
    double even_rad, odd_rad; /* The amplitude times the middle phase's sine, and its cosine. */
} Wave;

typedef struct {
    OrbitSpace space;
    uint32_t n_dims; /* A multiple of 4. */
    double low_angle_rad, high_angle_rad;
    double amplitude_at_one_rad; /* The largest amplitude, for a half angle of 1. */
    float *shapes;               /* Coordinates per unit amplitude, at MAP_STEPS + 1 half angles. */
    struct MetricStep *metric;   /* Only for SPREAD_METRIC. */
} OrbitMap;

/* A signal drawn from the space's spread, to test a bank with. */
typedef struct {
    Wave wave;
    double radius_share; /* Of the largest at its period. */
} TestSignal;

/* Checks the space. Release the map with orbit_map_free(), which accepts a failed one. */
Status orbit_map_init(OrbitMap *map, const OrbitSpace *space, Error *err);
void orbit_map_free(OrbitMap *map);

/* Uniform from 0 to 1, and advances the state. */
double random_share(uint64_t *state);

/* The start of an independent run of random numbers for each stream and part. */
uint64_t random_state(uint64_t stream, uint64_t part);

/* Also writes the signal's n_dims coordinates. */
TestSignal orbit_map_draw(const OrbitMap *map, uint64_t *state, float *point);

/* The same, for sums that should have little noise: draws of successive `index`, from any start,
 * fill the space evenly, and favour the orbits that need most templates. Returns the draw's weight,
 * which is 1 on average. */
float orbit_map_draw_weighted(const OrbitMap *map, uint64_t index, float *point);

/* For any orbit, inside the space or not. */
void orbit_map_point(const OrbitMap *map, const Wave *wave, float *point);

/* An orbit of the space, near `start`, that is about as close to `target` as any there. */
Wave orbit_map_approach(const OrbitMap *map, const Wave *start, const float *target);

Wave wave_of_template(const OrbitSpace *space, const Template *orbit);
Template template_of_wave(const OrbitSpace *space, const Wave *wave);

#endif
