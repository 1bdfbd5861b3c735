#include "bank/orbit_map.h"

#include "bank/eccentric_map.h"
#include "base/memory.h"
#include "model/eccentric.h"

#include <gsl/gsl_integration.h>
#include <gsl/gsl_sf_bessel.h>
#include <math.h>
#include <stdlib.h>

enum { METRIC_STEPS = 512, PHASE_STEPS = 16 };

/* The phase variance, in square radians, that the dimensions left out may hold. */
static const double OMITTED_VARIANCE = 0.01;

/* Past this half angle, next to nothing of a wave lies in the map's dimensions. */
static const double MAX_HALF_ANGLE_RAD = 5000;

static const double LEAST_DENSITY = 0.15;

/* Equal steps in the logarithm of the half angle. */
struct MetricStep {
    double volume_so_far;
    double even_share; /* Of the squared rate at which a change of period moves the point. */
};

/* ---- Random numbers: SplitMix64 ---- */

static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static double share_of_bits(uint64_t bits)
{
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

double random_share(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15U;
    return share_of_bits(scramble(*state));
}

uint64_t random_state(uint64_t stream, uint64_t part)
{
    return scramble(scramble(stream + 1) + part);
}

/* ---- Coordinates ---- */

void nodes_init(Nodes *nodes, double least)
{
    /* GSL has these sizes built in, so it allocates nothing. */
    nodes->count = 16;
    while (nodes->count < MAX_NODES && (double)nodes->count < least)
        nodes->count *= 2;
    gsl_integration_glfixed_table *table = gsl_integration_glfixed_table_alloc(nodes->count);
    for (size_t k = 0; k < nodes->count; k++) {
        gsl_integration_glfixed_point(-1, 1, k, &nodes->time[k], &nodes->weight[k], table);
        nodes->weight[k] /= 2;
    }
    gsl_integration_glfixed_table_free(table);
}

/* Even dimensions go with Wave.even_rad, and odd ones with Wave.odd_rad. */
static void compute_shape(double *shape, uint32_t n_dims, double half_angle_rad)
{
    double bessel[MAX_MAP_DIMS + 2] = {0};
    if (half_angle_rad < MAX_HALF_ANGLE_RAD)
        gsl_sf_bessel_jl_steed_array((int)n_dims + 1, half_angle_rad, bessel);
    for (uint32_t n = 2; n < n_dims + 2; n++)
        shape[n - 2] = (n & 2 ? -1 : 1) * sqrt(2.0 * n + 1) * bessel[n];
}

double orbit_map_max_amplitude(const OrbitMap *map, double half_angle_rad)
{
    return map->amplitude_at_one_rad * powf((float)half_angle_rad, -2.0F / 3);
}

static double angle_at(const OrbitMap *map, double share)
{
    return map->low_angle_rad + share * (map->high_angle_rad - map->low_angle_rad);
}

static double share_at(const OrbitMap *map, double half_angle_rad)
{
    const double range = map->high_angle_rad - map->low_angle_rad;
    return range > 0 ? fmin(fmax((half_angle_rad - map->low_angle_rad) / range, 0), 1) : 0;
}

static void look_up_shape(const OrbitMap *map, double share, float *restrict shape)
{
    const uint32_t step = MIN((uint32_t)(share * MAP_STEPS), MAP_STEPS - 1);
    const float part = (float)(share * MAP_STEPS - step);
    const float *low = map->shapes + step * map->n_dims, *high = low + map->n_dims;
    for (size_t d = 0; d < map->n_dims; d += 4)
        for (size_t k = 0; k < 4; k++)
            shape[d + k] = low[d + k] + part * (high[d + k] - low[d + k]);
}

void orbit_map_point(const OrbitMap *map, const Wave *wave, float *point)
{
    if (wave_is_eccentric(wave)) {
        eccentric_map_point(map, wave, point);
        return;
    }
    double shape[MAX_MAP_DIMS];
    compute_shape(shape, map->n_dims, wave->half_angle_rad);
    for (uint32_t d = 0; d < map->n_dims; d++)
        point[d] =
            (float)fmin(fmax(shape[d] * (d & 1 ? wave->odd_rad : wave->even_rad), -1e15), 1e15);
}

/* The least-squares wave at one half angle, and its squared distance from the target. */
static double fit_at_angle(const OrbitMap *map, double half_angle_rad, const float *target,
                           Wave *wave)
{
    const double share = share_at(map, half_angle_rad);
    float shape[MAX_MAP_DIMS];
    look_up_shape(map, share, shape);
    double along[2] = {0, 0}, norm[2] = {1e-300, 1e-300};
    for (uint32_t d = 0; d < map->n_dims; d++) {
        along[d & 1] += (double)shape[d] * target[d];
        norm[d & 1] += (double)shape[d] * shape[d];
    }
    double parts[2] = {along[0] / norm[0], along[1] / norm[1]};

    /* Where the wave is too big, the part that moves the point least gives way first. */
    const double angle = angle_at(map, share), limit = orbit_map_max_amplitude(map, angle);
    const int firm = norm[1] > norm[0];
    parts[firm] = fmin(fmax(parts[firm], -limit), limit);
    const double room = sqrt(fmax(limit * limit - parts[firm] * parts[firm], 0));
    parts[!firm] = fmin(fmax(parts[!firm], -room), room);

    *wave = (Wave){angle, parts[0], parts[1], 0, 0};
    double distance2 = 0;
    for (uint32_t d = 0; d < map->n_dims; d++) {
        const double gap = shape[d] * parts[d & 1] - target[d];
        distance2 += gap * gap;
    }
    return distance2;
}

Wave orbit_map_approach(const OrbitMap *map, const Wave *start, const float *target)
{
    if (map->space.max_eccentricity > 0)
        return eccentric_map_approach(map, start, target);
    Wave best;
    double best_distance2 = fit_at_angle(map, start->half_angle_rad, target, &best);
    double step = fmin(0.1 * start->half_angle_rad, 0.2);
    for (int tries = 0; tries < 8; tries++) {
        const double centre = best.half_angle_rad;
        for (int side = -1; side <= 1; side += 2) {
            Wave wave;
            const double distance2 = fit_at_angle(map, centre + side * step, target, &wave);
            if (distance2 < best_distance2) {
                best = wave;
                best_distance2 = distance2;
            }
        }
        step *= 0.4;
    }
    return best;
}

Wave wave_of_template(const OrbitSpace *space, const Template *orbit)
{
    const Circle circle = circle_of(orbit);
    /* A negative period turns the wave round. */
    const double half_angle_rad = PI * space->duration_s / circle.period_s;
    const double amplitude_rad = 2 * PI * space->f0_hz * circle.radius_lt_s;
    const double middle_rad = circle.phase_rad + half_angle_rad;
    const Ellipse ellipse = ellipse_of(orbit);
    const double anomaly_rad = middle_rad + PI - ellipse.periastron_rad;
    return (Wave){fabs(half_angle_rad), amplitude_rad * sin(middle_rad),
                  copysign(1, half_angle_rad) * amplitude_rad * cos(middle_rad),
                  ellipse.eccentricity * cos(anomaly_rad), ellipse.eccentricity * sin(anomaly_rad)};
}

Template template_of_wave(const OrbitSpace *space, const Wave *wave)
{
    const double turns = (atan2(wave->even_rad, wave->odd_rad) - wave->half_angle_rad) / (2 * PI);
    const double radius_lt_s = hypot(wave->even_rad, wave->odd_rad) / (2 * PI * space->f0_hz);
    const double periastron_rad =
        atan2(wave->even_rad, wave->odd_rad) + PI - atan2(wave->shape_sine, wave->shape_cosine);
    const double parameters[] = {
        PI * space->duration_s / wave->half_angle_rad, radius_lt_s, 2 * PI * (turns - floor(turns)),
        hypot(wave->shape_cosine, wave->shape_sine), fmod(periastron_rad + 2 * PI, 2 * PI)};
    return template_make(orbit_space_kind(space), parameters);
}

/* ---- The spread that is even in the metric ---- */

static double metric_angle(const OrbitMap *map, double step)
{
    return map->low_angle_rad * pow(map->high_angle_rad / map->low_angle_rad, step / METRIC_STEPS);
}

static double phase_weight(double even_share, double sine)
{
    return sqrt(even_share * sine * sine + (1 - even_share) * (1 - sine * sine));
}

/* The volume that the orbits of one half angle sweep per step, up to a constant. Each parity's
 * amplitude moves the point along its shape, and the angle moves it across both. */
static double metric_volume(double half_angle_rad, double *even_share)
{
    double shape[MAX_MAP_DIMS], next[MAX_MAP_DIMS];
    compute_shape(shape, MAX_MAP_DIMS, half_angle_rad);
    compute_shape(next, MAX_MAP_DIMS, half_angle_rad * 1.001);
    double norm[2] = {1e-100, 1e-100}, along[2] = {0, 0}, across[2] = {1e-100, 1e-100};
    for (uint32_t d = 0; d < MAX_MAP_DIMS; d++) {
        norm[d & 1] += shape[d] * shape[d];
        along[d & 1] += shape[d] * next[d];
    }
    for (uint32_t d = 0; d < MAX_MAP_DIMS; d++)
        across[d & 1] += pow(next[d] - shape[d] * along[d & 1] / norm[d & 1], 2);
    *even_share = across[0] / (across[0] + across[1]);

    double over_phases = 0;
    for (int k = 0; k < PHASE_STEPS; k++)
        over_phases += phase_weight(*even_share, sin((k + 0.5) * PI / (2 * PHASE_STEPS)));
    const double max_amplitude_cubed = 1 / (half_angle_rad * half_angle_rad);
    return max_amplitude_cubed * sqrt(norm[0] * norm[1] * (across[0] + across[1])) * over_phases;
}

static Status tabulate_metric(OrbitMap *map, Error *err)
{
    map->metric = allocate(METRIC_STEPS, sizeof *map->metric, err);
    if (!map->metric)
        return STATUS_NO_MEMORY;
    double volume = 0;
    for (int step = 0; step < METRIC_STEPS; step++) {
        volume += metric_volume(metric_angle(map, step + 0.5), &map->metric[step].even_share);
        map->metric[step].volume_so_far = volume;
    }
    return STATUS_OK;
}

static void draw_by_metric(const OrbitMap *map, uint64_t *state, double *angle_share,
                           double *radius_share, double *middle_rad)
{
    const double volume = random_share(state) * map->metric[METRIC_STEPS - 1].volume_so_far;
    int step = 0;
    for (int stride = METRIC_STEPS / 2; stride > 0; stride /= 2)
        if (map->metric[step + stride - 1].volume_so_far < volume)
            step += stride;
    *angle_share = share_at(map, metric_angle(map, step + random_share(state)));
    *radius_share = cbrt(random_share(state));
    do
        *middle_rad = 2 * PI * random_share(state);
    while (random_share(state) > phase_weight(map->metric[step].even_share, sin(*middle_rad)));
}

/* ---- Test signals ---- */

static TestSignal place_signal(const OrbitMap *map, double angle_share, double radius_share,
                               double middle_rad, float *point)
{
    const double angle = angle_at(map, angle_share);
    const double amplitude_rad = radius_share * orbit_map_max_amplitude(map, angle);
    const float middle = (float)middle_rad;
    const Wave wave = {angle, amplitude_rad * sinf(middle), amplitude_rad * cosf(middle), 0, 0};
    if (!map->shapes) /* An eccentric orbit has no place until it has a shape. */
        return (TestSignal){wave, radius_share};
    look_up_shape(map, angle_share, point);
    for (uint32_t d = 0; d < map->n_dims; d += 2) {
        point[d] *= (float)wave.even_rad;
        point[d + 1] *= (float)wave.odd_rad;
    }
    return (TestSignal){wave, radius_share};
}

static void make_eccentric(TestSignal *signal, const OrbitMap *map, uint64_t *state, float *point)
{
    const double eccentricity = map->space.max_eccentricity * random_share(state);
    const double anomaly_rad = 2 * PI * random_share(state);
    signal->wave.shape_cosine = eccentricity * cos(anomaly_rad);
    signal->wave.shape_sine = eccentricity * sin(anomaly_rad);
    eccentric_map_point(map, &signal->wave, point);
}

TestSignal orbit_map_draw(const OrbitMap *map, uint64_t *state, float *point)
{
    double angle_share, radius_share, middle_rad;
    if (map->metric) {
        draw_by_metric(map, state, &angle_share, &radius_share, &middle_rad);
    } else {
        angle_share = random_share(state);
        radius_share = random_share(state);
        middle_rad = 2 * PI * random_share(state);
    }
    TestSignal signal = place_signal(map, angle_share, radius_share, middle_rad, point);
    if (map->space.max_eccentricity > 0)
        make_eccentric(&signal, map, state, point);
    return signal;
}

/* Turns a uniform share into one whose density rises evenly from LEAST_DENSITY. */
static double tilt(double share, double *weight)
{
    const double density = sqrt(LEAST_DENSITY * LEAST_DENSITY + 4 * (1 - LEAST_DENSITY) * share);
    *weight /= density;
    return (density - LEAST_DENSITY) / (2 * (1 - LEAST_DENSITY));
}

float orbit_map_draw_weighted(const OrbitMap *map, uint64_t index, float *point)
{
    if (map->metric || map->space.max_eccentricity > 0) {
        uint64_t state = scramble(index);
        orbit_map_draw(map, &state, point);
        return 1;
    }
    /* Roberts' sequence: steps of 1/g, 1/g^2 and 1/g^3, where g^4 = g + 1. */
    static const uint64_t steps[] = {0xd1b54a32d192ed03U, 0xabc98388fb8fac03U, 0x8cb92ba72f3d8dd7U};
    double shares[COUNT_OF(steps)], weight = 1;
    for (size_t k = 0; k < COUNT_OF(steps); k++)
        shares[k] = share_of_bits(index * steps[k]);
    const double angle_share = tilt(shares[0], &weight), radius_share = tilt(shares[1], &weight);
    place_signal(map, angle_share, radius_share, 2 * PI * shares[2], point);
    return (float)weight;
}

/* ---- Setting up ---- */

static uint32_t count_dims(const OrbitMap *map)
{
    uint32_t needed = 1;
    for (int step = 0; step <= 32; step++) {
        const double angle = angle_at(map, step / 32.0);
        double shape[MAX_MAP_DIMS], omitted = 0;
        compute_shape(shape, MAX_MAP_DIMS, angle);
        uint32_t n_dims = MAX_MAP_DIMS;
        for (; n_dims > needed; n_dims--) {
            omitted += pow(shape[n_dims - 1] * orbit_map_max_amplitude(map, angle), 2);
            if (omitted > OMITTED_VARIANCE)
                break;
        }
        needed = n_dims;
    }
    return needed;
}

static Status set_dims(OrbitMap *map, uint32_t needed, Error *err)
{
    map->n_dims = (needed + 3) / 4 * 4;
    return eccentric_map_prepare(map, err);
}

Status orbit_map_init(OrbitMap *map, const OrbitSpace *space, Error *err)
{
    *map = (OrbitMap){.space = *space};
    TRY(orbit_space_check(space, err));
    const double period_at_one_rad_s = PI * space->duration_s;
    map->low_angle_rad = period_at_one_rad_s / space->max_period_s;
    map->high_angle_rad = period_at_one_rad_s / space->min_period_s;
    map->amplitude_at_one_rad =
        2 * PI * space->f0_hz * orbit_space_max_radius(space, period_at_one_rad_s);
    if (space->max_eccentricity > 0) {
        TRY(set_dims(map, MAX_MAP_DIMS, err));
        return set_dims(map, eccentric_map_count_dims(map, OMITTED_VARIANCE), err);
    }
    TRY(set_dims(map, count_dims(map), err));
    map->shapes = allocate((MAP_STEPS + 1) * map->n_dims, sizeof *map->shapes, err);
    if (!map->shapes)
        return STATUS_NO_MEMORY;
    for (uint32_t step = 0; step <= MAP_STEPS; step++) {
        const Wave unit = {angle_at(map, (double)step / MAP_STEPS), 1, 1, 0, 0};
        orbit_map_point(map, &unit, map->shapes + step * map->n_dims);
    }
    return space->spread == SPREAD_METRIC ? tabulate_metric(map, err) : STATUS_OK;
}

void orbit_map_free(OrbitMap *map)
{
    free(map->shapes);
    free(map->metric);
    free(map->basis);
    *map = (OrbitMap){0};
}
