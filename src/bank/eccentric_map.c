#include "bank/eccentric_map.h"

#include "base/memory.h"
#include "model/eccentric.h"

#include <gsl/gsl_linalg.h>
#include <gsl/gsl_sf_legendre.h>
#include <math.h>
#include <stdlib.h>

enum { EVEN, ODD, HALF_ANGLE, SHAPE_COSINE, SHAPE_SINE, N_MOVES };

/* What a step across the whole space costs, in square radians. It keeps a template from running
 * far along a direction that hardly moves its point. */
static const double STEP_COST = 3;

Status eccentric_map_prepare(OrbitMap *map, Error *err)
{
    nodes_init(&map->nodes, 1.5 * map->n_dims + 4);
    free(map->basis);
    if (!(map->basis = allocate(map->nodes.count * map->n_dims, sizeof *map->basis, err)))
        return STATUS_NO_MEMORY;
    for (size_t k = 0; k < map->nodes.count; k++) {
        double legendre[MAX_MAP_DIMS + 2];
        gsl_sf_legendre_Pl_array((int)map->n_dims + 1, map->nodes.time[k], legendre);
        for (uint32_t d = 0; d < map->n_dims; d++)
            map->basis[k * map->n_dims + d] =
                map->nodes.weight[k] * sqrt(2.0 * d + 5) * legendre[d + 2];
    }
    return STATUS_OK;
}

void wave_phases(double *phases, const Wave *wave, const Nodes *nodes)
{
    const double e = hypot(wave->shape_cosine, wave->shape_sine);
    const double middle_rad = atan2(wave->shape_sine, wave->shape_cosine);
    const double sine = sin(middle_rad), cosine = cos(middle_rad);
    const double cosine_part = wave->even_rad * cosine - wave->odd_rad * sine;
    const double sine_part = (wave->odd_rad * cosine + wave->even_rad * sine) * sqrt(1 - e * e);
    for (size_t k = 0; k < nodes->count; k++) {
        const Anomaly u = eccentric_anomaly(middle_rad + wave->half_angle_rad * nodes->time[k], e);
        phases[k] = cosine_part * u.cosine + sine_part * u.sine;
    }
}

static void locate(double *restrict place, const OrbitMap *map, const Wave *wave)
{
    double phases[MAX_NODES];
    wave_phases(phases, wave, &map->nodes);
    for (size_t d = 0; d < map->n_dims; d += 4) {
        double sums[4] = {0};
        for (size_t k = 0; k < map->nodes.count; k++)
            for (size_t j = 0; j < 4; j++)
                sums[j] += map->basis[k * map->n_dims + d + j] * phases[k];
        for (size_t j = 0; j < 4; j++)
            place[d + j] = sums[j];
    }
}

void eccentric_map_point(const OrbitMap *map, const Wave *wave, float *point)
{
    double place[MAX_MAP_DIMS] = {0};
    locate(place, map, wave);
    for (uint32_t d = 0; d < map->n_dims; d++)
        point[d] = (float)MIN(MAX(place[d], -1e15), 1e15);
}

uint32_t eccentric_map_count_dims(const OrbitMap *map, double omitted_variance)
{
    enum { N_DRAWS = 256 };
    double variances[MAX_MAP_DIMS] = {0}, omitted = 0;
    uint64_t state = random_state(0, 0);
    for (int draw = 0; draw < N_DRAWS; draw++) {
        float point[MAX_MAP_DIMS];
        orbit_map_draw(map, &state, point);
        for (uint32_t d = 0; d < MAX_MAP_DIMS; d++)
            variances[d] += (double)point[d] * point[d] / N_DRAWS;
    }
    uint32_t n_dims = MAX_MAP_DIMS;
    while (n_dims > 1 && (omitted += variances[n_dims - 1]) <= omitted_variance)
        n_dims--;
    return n_dims;
}

static Wave moved(const Wave *wave, const double *step)
{
    return (Wave){wave->half_angle_rad + step[HALF_ANGLE], wave->even_rad + step[EVEN],
                  wave->odd_rad + step[ODD], wave->shape_cosine + step[SHAPE_COSINE],
                  wave->shape_sine + step[SHAPE_SINE]};
}

static Wave confined(const OrbitMap *map, Wave wave)
{
    const double angle = fmin(fmax(wave.half_angle_rad, map->low_angle_rad), map->high_angle_rad);
    const double size =
        fmin(orbit_map_max_amplitude(map, angle) / hypot(wave.even_rad, wave.odd_rad), 1);
    const double shape =
        fmin(map->space.max_eccentricity / hypot(wave.shape_cosine, wave.shape_sine), 1);
    return (Wave){angle, size * wave.even_rad, size * wave.odd_rad, shape * wave.shape_cosine,
                  shape * wave.shape_sine};
}

static double miss_of(double *miss, const OrbitMap *map, const Wave *wave, const float *target)
{
    double distance2 = 0;
    locate(miss, map, wave);
    for (uint32_t d = 0; d < map->n_dims; d++) {
        miss[d] = target[d] - miss[d];
        distance2 += miss[d] * miss[d];
    }
    return distance2;
}

/* One step of Levenberg and Marquardt's, shortened until it helps. */
Wave eccentric_map_approach(const OrbitMap *map, const Wave *start, const float *target)
{
    const double amplitude_rad = orbit_map_max_amplitude(map, start->half_angle_rad), nudge = 1e-6;
    const double units[N_MOVES] = {amplitude_rad, amplitude_rad, fmin(start->half_angle_rad, 1), 1,
                                   1};
    double miss[MAX_MAP_DIMS] = {0}, slopes[N_MOVES][MAX_MAP_DIMS] = {{0}};
    double normal[N_MOVES][N_MOVES] = {{0}}, step[N_MOVES] = {0};
    const double distance2 = miss_of(miss, map, start, target);
    for (int m = 0; m < N_MOVES; m++) {
        double small_step[N_MOVES] = {0};
        small_step[m] = nudge * units[m];
        const Wave nudged = moved(start, small_step);
        miss_of(slopes[m], map, &nudged, target);
        normal[m][m] = STEP_COST;
        for (uint32_t d = 0; d < map->n_dims; d++) {
            slopes[m][d] = (miss[d] - slopes[m][d]) / nudge;
            step[m] += slopes[m][d] * miss[d];
            for (int other = 0; other <= m; other++)
                normal[m][other] += slopes[m][d] * slopes[other][d];
        }
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(&normal[0][0], N_MOVES, N_MOVES);
    gsl_vector_view vector = gsl_vector_view_array(step, N_MOVES);
    if (gsl_linalg_cholesky_decomp1(&matrix.matrix) != GSL_SUCCESS)
        return *start;
    gsl_linalg_cholesky_svx(&matrix.matrix, &vector.vector);
    for (int tries = 0; tries < 3; tries++) {
        for (int m = 0; m < N_MOVES; m++)
            step[m] *= tries == 0 ? units[m] : 0.3;
        const Wave wave = confined(map, moved(start, step));
        if (miss_of(miss, map, &wave, target) < distance2)
            return wave;
    }
    return *start;
}
