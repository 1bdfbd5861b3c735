#include "check.h"
#include "model/eccentric.h"

#include <math.h>

static const double DURATION_S = 2000;

/* A few of every kind. */
static Orbit example(size_t number)
{
    const Orbit orbits[] = {circular_orbit(900, 0.3, 1),
                            circular_orbit(-70, -0.01, 9),
                            circular_orbit(1000, 0, 2),
                            circular_orbit_at_omega(0.013, 2, -1),
                            orbit_make(DELAY_ECCENTRIC, (const double[]){900, 0.3, 1, 0.6, 2}),
                            orbit_make(DELAY_ECCENTRIC, (const double[]){1500, 0.1, -4, 0.9, 5}),
                            (Orbit){0}};
    return orbits[number % COUNT_OF(orbits)];
}

TEST(delay_derivatives_are_the_leads_and_stay_in_bounds)
{
    const double step_s = 1e-3;
    for (size_t i = 0; i < 500; i++) {
        const Orbit orbit = example(i);
        const double time_s = test_uniform(0, DURATION_S);
        const Motion now = orbit_motion(&orbit, time_s);
        const Motion before = orbit_motion(&orbit, time_s - step_s);
        const Motion after = orbit_motion(&orbit, time_s + step_s);
        CHECK_CLOSE(now.lead_s, orbit_lead_s(&orbit, time_s), 1e-14);
        CHECK_CLOSE(now.speed, (after.lead_s - before.lead_s) / (2 * step_s), 1e-10);
        CHECK_CLOSE(now.acceleration_per_s, (after.speed - before.speed) / (2 * step_s), 1e-11);
        const MotionBounds most = orbit_bounds(&orbit, DURATION_S);
        CHECK(fabs(now.speed) <= most.speed);
        CHECK(fabs(now.acceleration_per_s) <= most.acceleration_per_s);
    }
}

TEST(delay_parameters_come_back_exactly)
{
    for (int i = 0; i < 1000; i++) {
        const double given[] = {test_uniform(1, 1e5), test_uniform(0.01, 1), test_uniform(0, 6)};
        const Orbit orbit = orbit_make(DELAY_CIRCULAR, given);
        double back[MAX_ORBIT_PARAMETERS];
        CHECK(orbit_parameters(back, &orbit) == COUNT_OF(given));
        CHECK(back[0] == given[0] && back[1] == given[1] && back[2] == given[2]);
        const Orbit fitted = circular_orbit_at_omega(given[1], 1, 0);
        CHECK(circle_of(&fitted).omega_rad_per_s == given[1]);
    }
}

TEST(delay_orbits_at_rest_move_alike_without_being_equal)
{
    const Orbit none = {0}, at_rest = circular_orbit(1000, 0, 2);
    const Orbit moving = circular_orbit(1000, 0.1, 2), later = circular_orbit(1000, 0.1, 3);
    CHECK(!orbit_moves(&none) && !orbit_moves(&at_rest) && orbit_moves(&moving));
    CHECK(orbits_move_alike(&none, &at_rest) && !orbits_are_equal(&none, &at_rest));
    CHECK(orbits_move_alike(&moving, &moving) && !orbits_move_alike(&moving, &later));
    CHECK(!orbits_move_alike(&moving, &at_rest) && !orbits_move_alike(&at_rest, &moving));
}

TEST(delay_keplers_equation_is_solved)
{
    for (int i = 0; i < 100000; i++) {
        const double e = i % 2 ? MAX_ECCENTRICITY : test_uniform(0, MAX_ECCENTRICITY);
        const double u = test_uniform(-1, 1) * (i % 3 ? 20 : 0.3);
        const Anomaly found = eccentric_anomaly(u - e * sin(u), e);
        CHECK_CLOSE(found.sine, sin(u), 1e-12);
        CHECK_CLOSE(found.cosine, cos(u), 1e-12);
    }
}

TEST(delay_an_ellipse_without_eccentricity_is_its_circle)
{
    const Orbit circle = circular_orbit(900, 0.3, 1);
    for (int i = 0; i < 100; i++) {
        const Orbit orbit = eccentric_orbit(&circle, (Ellipse){0, test_uniform(-7, 7)});
        const double time_s = test_uniform(0, DURATION_S);
        CHECK_CLOSE(orbit_lead_s(&orbit, time_s), orbit_lead_s(&circle, time_s), 1e-13);
    }
}
