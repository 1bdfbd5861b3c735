#ifndef PERIASTRON_BANK_ECCENTRIC_MAP_H
#define PERIASTRON_BANK_ECCENTRIC_MAP_H

#include "bank/orbit_map.h"

/* The part of orbit_map.c for eccentric orbits, whose coordinates have no closed form and are
 * integrated. The functions that have the same names there give the contracts. */

/* Sets the map's quadrature for its n_dims. */
Status eccentric_map_prepare(OrbitMap *map, Error *err);

/* The dimensions that hold nearly all of a test signal's phase, on average. The map
 * must be prepared with MAX_MAP_DIMS. */
uint32_t eccentric_map_count_dims(const OrbitMap *map, double omitted_variance);

void eccentric_map_point(const OrbitMap *map, const Wave *wave, float *point);
Wave eccentric_map_approach(const OrbitMap *map, const Wave *start, const float *target);

#endif
