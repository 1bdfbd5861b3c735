#include "bank/coverage.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { SIGNALS_PER_TASK = 1024, TEMPLATES_TRIED = 4 };

/* A template is tried unless its phase variance is this many times too large. The true loss falls
 * short of the metric's when the phase errors are confined to the observation's ends. */
static const double METRIC_SLACK = 2;

typedef struct {
    const CoverageTest *test;
    OrbitMap map;
    Nodes nodes;
    const Bank *bank;
    PointTree tree;
    Coverage *by_worker;
} Measurement;

double variance_at_mismatch(double mismatch)
{
    return -log1p(-mismatch);
}

double coverage_share(const CoverageCount *count, int level)
{
    return (double)count->n_covered[level] / count->n_signals;
}

double coverage_band_period_s(const OrbitSpace *space, int band)
{
    return space->min_period_s *
           pow(space->max_period_s / space->min_period_s, (double)band / COVERAGE_BANDS);
}

/* The wave's phase, less the straight line that fits it best. */
static void detrended_phase(double *phase, const Wave *wave, const Nodes *nodes)
{
    double mean = 0, slope = 0;
    const bool is_eccentric = wave_is_eccentric(wave);
    if (is_eccentric)
        wave_phases(phase, wave, nodes);
    /* The nodes come in pairs, at opposite times. */
    for (size_t k = 0; k < nodes->count / 2; k++) {
        double *here = &phase[k], *opposite = &phase[nodes->count - 1 - k];
        const double angle = wave->half_angle_rad * nodes->time[k];
        const double even = is_eccentric ? (*here + *opposite) / 2 : wave->even_rad * cos(angle);
        const double odd = is_eccentric ? (*here - *opposite) / 2 : wave->odd_rad * sin(angle);
        *here = even + odd;
        *opposite = even - odd;
        mean += 2 * nodes->weight[k] * even;
        slope += 6 * nodes->weight[k] * nodes->time[k] * odd;
    }
    for (size_t k = 0; k < nodes->count; k++)
        phase[k] -= mean + slope * nodes->time[k];
}

/* The share of power kept at one frequency, and Newton's step to a better one. */
static double power_kept(const double *error, double slope, const Nodes *nodes, double *step)
{
    double re[3] = {0}, im[3] = {0}; /* Means of exp(i phase) times 1, time and time squared. */
    for (size_t k = 0; k < nodes->count; k++) {
        const float phase = (float)(error[k] + slope * nodes->time[k]);
        const double cosine = cosf(phase), sine = sinf(phase);
        double weight = nodes->weight[k];
        for (int order = 0; order < 3; order++) {
            re[order] += weight * cosine;
            im[order] += weight * sine;
            weight *= nodes->time[k];
        }
    }
    const double rise = im[0] * re[1] - re[0] * im[1];
    const double bend = re[0] * re[2] + im[0] * im[2] - re[1] * re[1] - im[1] * im[1];
    *step = bend > fabs(rise) ? rise / bend : copysign(1, rise);
    return re[0] * re[0] + im[0] * im[0];
}

static double true_mismatch(const double *signal_phase, const Wave *wave, const Nodes *nodes)
{
    double error[MAX_NODES] = {0};
    detrended_phase(error, wave, nodes);
    for (size_t k = 0; k < nodes->count; k++)
        error[k] -= signal_phase[k];
    double best = 0, slope = 0, step = 1;
    for (int tries = 0; tries < 4 && fabs(step) > 0.02; tries++) {
        best = fmax(best, power_kept(error, slope, nodes, &step));
        slope += step;
    }
    return 1 - best;
}

static void count_signal(CoverageCount *count, double mismatch, double allowed)
{
    count->n_signals++;
    count->n_covered[LEVEL_ASKED] += mismatch <= allowed;
    count->n_covered[LEVEL_TIGHT] += mismatch <= allowed * TIGHT_MISMATCH_SHARE;
}

static void try_signal(const Measurement *measurement, uint64_t *state, Coverage *coverage)
{
    const OrbitSpace *space = &measurement->test->space;
    const double allowed = measurement->test->mismatch;
    float point[MAX_MAP_DIMS];
    const TestSignal signal = orbit_map_draw(&measurement->map, state, point);
    Neighbour near[TEMPLATES_TRIED];
    const float reach2 = (float)(METRIC_SLACK * variance_at_mismatch(allowed));
    const uint32_t n_near =
        point_tree_nearest(&measurement->tree, point, reach2, near, TEMPLATES_TRIED);

    double phase[MAX_NODES] = {0}, best = 1;
    detrended_phase(phase, &signal.wave, &measurement->nodes);
    for (uint32_t k = 0; k < n_near && best > allowed * TIGHT_MISMATCH_SHARE; k++) {
        const Template orbit = bank_template(measurement->bank, near[k].index);
        const Wave wave = wave_of_template(space, &orbit);
        best = fmin(best, true_mismatch(phase, &wave, &measurement->nodes));
    }

    const double period_s = PI * space->duration_s / signal.wave.half_angle_rad;
    int band = 0;
    while (band + 1 < COVERAGE_BANDS && period_s > coverage_band_period_s(space, band + 1))
        band++;
    const int ring = MIN((int)(signal.radius_share * COVERAGE_BANDS), COVERAGE_BANDS - 1);
    count_signal(&coverage->all, best, allowed);
    count_signal(&coverage->regions[band][ring], best, allowed);
    count_signal(&coverage->by_metric, n_near ? -expm1f(-near[0].distance2) : 1, allowed);
}

static void run_signals(void *context, size_t task, unsigned worker)
{
    const Measurement *measurement = context;
    uint64_t state = random_state(measurement->test->seed, task);
    const size_t count =
        MIN(SIGNALS_PER_TASK, measurement->test->n_signals - task * SIGNALS_PER_TASK);
    for (size_t i = 0; i < count; i++)
        try_signal(measurement, &state, &measurement->by_worker[worker]);
}

static void add_count(CoverageCount *sum, const CoverageCount *part)
{
    sum->n_signals += part->n_signals;
    for (int level = 0; level < N_COVERAGE_LEVELS; level++)
        sum->n_covered[level] += part->n_covered[level];
}

static void add_coverage(Coverage *sum, const Coverage *part)
{
    add_count(&sum->all, &part->all);
    add_count(&sum->by_metric, &part->by_metric);
    for (int band = 0; band < COVERAGE_BANDS; band++)
        for (int ring = 0; ring < COVERAGE_BANDS; ring++)
            add_count(&sum->regions[band][ring], &part->regions[band][ring]);
}

Status bank_index(PointTree *tree, const Bank *bank, const OrbitMap *map, Error *err)
{
    float *points = allocate(bank->count, map->n_dims * sizeof(float), err);
    if (!points)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < bank->count; i++) {
        const Template orbit = bank_template(bank, i);
        const Wave wave = wave_of_template(&map->space, &orbit);
        orbit_map_point(map, &wave, points + i * map->n_dims);
    }
    const Status status = point_tree_build(tree, points, bank->count, map->n_dims, err);
    free(points);
    return status;
}

Status bank_measure(Coverage *coverage, const Bank *bank, const CoverageTest *test,
                    const Caller *caller, Error *err)
{
    *coverage = (Coverage){0};
    Measurement measurement = {.test = test, .bank = bank};
    Status status = orbit_map_init(&measurement.map, &test->space, err);
    if (status == STATUS_OK)
        status = bank_index(&measurement.tree, bank, &measurement.map, err);
    if (status == STATUS_OK) {
        measurement.by_worker = allocate(caller->n_threads, sizeof(Coverage), err);
        status = measurement.by_worker ? STATUS_OK : STATUS_NO_MEMORY;
    }
    if (status == STATUS_OK) {
        const OrbitMap *map = &measurement.map;
        const double for_shapes = test->space.max_eccentricity > 0 ? (double)map->nodes.count : 0;
        nodes_init(&measurement.nodes, fmax(4 * map->high_angle_rad + 20, for_shapes));
        const size_t n_tasks = ((size_t)test->n_signals + SIGNALS_PER_TASK - 1) / SIGNALS_PER_TASK;
        parallel_for(caller, n_tasks, run_signals, &measurement);
        for (unsigned worker = 0; worker < caller->n_threads; worker++)
            add_coverage(coverage, &measurement.by_worker[worker]);
    }
    free(measurement.by_worker);
    point_tree_free(&measurement.tree);
    orbit_map_free(&measurement.map);
    return status;
}
