#ifndef PERIASTRON_BANK_ORBIT_MAP_H
#define PERIASTRON_BANK_ORBIT_MAP_H

#include "model/orbit_space.h"

/* Orbits as points in a flat space. A point's coordinates are the Legendre coefficients, from the
 * quadratic on, of the phase that the orbit adds during the observation. The squared distance
 * between two points is then the variance of the phase error left at the best spin frequency. */

enum { MAX_MAP_DIMS = 80, MAP_STEPS = 4096, MAX_NODES = 256 };

/* A Gauss-Legendre rule for means over the observation, whose time runs from -1 to 1. */
typedef struct {
    size_t count;
    double time[MAX_NODES], weight[MAX_NODES];
} Nodes;

/* With at least `least` nodes, if that is no more than MAX_NODES. */
void nodes_init(Nodes *nodes, double least);

/* For a circle the phase at time t is amplitude * sin(half_angle * (2 t / duration - 1) + middle
 * phase). */
typedef struct {
    double half_angle_rad;
    double even_rad, odd_rad; /* The amplitude times the middle phase's sine, and its cosine. */
    /* The eccentricity times the cosine and the sine of the mean anomaly in the middle. */
    double shape_cosine, shape_sine;
} Wave;

static inline bool wave_is_eccentric(const Wave *wave)
{
    return wave->shape_cosine != 0 || wave->shape_sine != 0;
}

/* At each node, and up to a constant. */
void wave_phases(double *phases, const Wave *wave, const Nodes *nodes);

typedef struct {
    OrbitSpace space;
    uint32_t n_dims; /* A multiple of 4. */
    double low_angle_rad, high_angle_rad;
    double amplitude_at_one_rad; /* The largest amplitude, for a half angle of 1. */
    float *shapes; /* Coordinates per unit amplitude, at MAP_STEPS + 1 half angles. Only for
                      circles. */
    struct MetricStep *metric; /* Only for SPREAD_METRIC. */
    Nodes nodes;
    double *basis; /* What the phase at each node adds to each coordinate. */
} OrbitMap;

/* A signal drawn from the space's spread, to test a bank with. */
typedef struct {
    Wave wave;
    double radius_share; /* Of the largest at its period. */
} TestSignal;

/* Checks the space. Release the map with orbit_map_free(), which accepts a failed one. */
Status orbit_map_init(OrbitMap *map, const OrbitSpace *space, Error *err);
void orbit_map_free(OrbitMap *map);

double orbit_map_max_amplitude(const OrbitMap *map, double half_angle_rad);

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
