#include "bank/builder.h"
#include "check.h"
#include "model/circular.h"

#include <stdlib.h>

static float distance2_between(const float *a, const float *b, uint32_t n_dims)
{
    float sum = 0;
    for (uint32_t d = 0; d < n_dims; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

TEST(point_tree_finds_what_a_full_scan_finds)
{
    enum { N_DIMS = 8, WANTED = 3 };
    static const uint32_t sizes[] = {1, 2, 16, 17, 33, 100, 1111};
    const float reach2 = 1.5F;
    PointTree tree = {0};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        float *points = test_memory(sizes[s], N_DIMS * sizeof(float));
        for (uint32_t i = 0; i < sizes[s] * N_DIMS; i++)
            points[i] = (float)test_gaussian() / (float)(1 + i % N_DIMS);
        CHECK_OK(point_tree_build(&tree, points, sizes[s], N_DIMS, &test_error));
        for (int query = 0; query < 100; query++) {
            const float place[N_DIMS] = {(float)test_gaussian(), (float)test_gaussian()};
            Neighbour found[WANTED];
            const uint32_t count = point_tree_nearest(&tree, place, reach2, found, WANTED);
            for (uint32_t k = 0; k < count; k++)
                CHECK(found[k].distance2 ==
                      distance2_between(points + found[k].index * N_DIMS, place, N_DIMS));
            const float limit = count == WANTED ? found[WANTED - 1].distance2 : reach2;
            uint32_t n_nearer = 0;
            for (uint32_t i = 0; i < sizes[s]; i++)
                n_nearer += distance2_between(points + i * N_DIMS, place, N_DIMS) <= limit;
            CHECK(n_nearer == count);
        }
    }
    point_tree_free(&tree);
}

/* Of the difference between two orbits' phases, once a straight line is fitted and removed. */
static double phase_variance(const OrbitSpace *space, const Template *a, const Template *b)
{
    enum { N_TIMES = 4000 };
    double mean = 0, slope = 0, square = 0;
    for (int i = 0; i < N_TIMES; i++) {
        const double share = (i + 0.5) / N_TIMES, time_s = share * space->duration_s;
        const double phase =
            2 * PI * space->f0_hz * (orbit_lead_s(a, time_s) - orbit_lead_s(b, time_s));
        mean += phase / N_TIMES;
        slope += phase * (2 * share - 1) / N_TIMES;
        square += phase * phase / N_TIMES;
    }
    return square - mean * mean - 3 * slope * slope;
}

TEST(orbit_map_distance_is_the_phase_variance)
{
    static const double durations_s[] = {100, 274.6, 900, 10000};
    for (size_t i = 0; i < 2 * COUNT_OF(durations_s); i++) {
        OrbitSpace space = DEFAULT_ORBIT_SPACE;
        space.duration_s = durations_s[i / 2];
        space.spread = i % 2 ? SPREAD_METRIC : SPREAD_UNIFORM;
        OrbitMap map;
        CHECK_OK(orbit_map_init(&map, &space, &test_error));
        uint64_t state = random_state(1, i);
        for (int pair = 0; pair < 10; pair++) {
            float points[2][MAX_MAP_DIMS];
            Template orbits[2];
            for (int k = 0; k < 2; k++) {
                const TestSignal signal = orbit_map_draw(&map, &state, points[k]);
                orbits[k] = template_of_wave(&space, &signal.wave);
                const Circle circle = circle_of(&orbits[k]);
                CHECK(circle.period_s >= 660 && circle.period_s <= 2700);
                CHECK_CLOSE(circle.radius_lt_s,
                            signal.radius_share * orbit_space_max_radius(&space, circle.period_s),
                            1e-6);
            }
            const double variance = phase_variance(&space, &orbits[0], &orbits[1]);
            CHECK_CLOSE(distance2_between(points[0], points[1], map.n_dims), variance,
                        0.05 + 1e-3 * variance);
        }
        orbit_map_free(&map);
    }
}

TEST(orbit_map_weighted_draws_have_the_uniform_spread)
{
    enum { N_DRAWS = 100000 };
    OrbitSpace space = DEFAULT_ORBIT_SPACE;
    space.duration_s = 274.6;
    OrbitMap map;
    CHECK_OK(orbit_map_init(&map, &space, &test_error));
    uint64_t state = random_state(2, 0);
    double total = 0, weighted_near = 0, plain_near = 0;
    for (uint64_t i = 0; i < N_DRAWS; i++) {
        float point[MAX_MAP_DIMS];
        const double weight = orbit_map_draw_weighted(&map, i, point);
        total += weight / N_DRAWS;
        weighted_near += fabsf(point[0]) < 10 ? weight / N_DRAWS : 0;
        orbit_map_draw(&map, &state, point);
        plain_near += fabsf(point[0]) < 10 ? 1.0 / N_DRAWS : 0;
    }
    orbit_map_free(&map);
    CHECK_CLOSE(total, 1, 0.005);
    CHECK_CLOSE(weighted_near, plain_near, 0.01);
}

static bool stop_early(void *context, const char *stage, double fraction_done)
{
    (void)stage;
    (void)context;
    return fraction_done < 0.02;
}

TEST(bank_build_stops_when_asked)
{
    BankRequest request = DEFAULT_BANK_REQUEST;
    request.space.duration_s = 60;
    test_caller.progress.keep_going = stop_early;
    Bank bank;
    CHECK(bank_build(&bank, &request, &test_caller, &test_error) == STATUS_STOPPED);
    CHECK(bank.parameters == NULL && bank.count == 0);
}
