#include "model/circular.h"

#include "base/status.h"

#include <math.h>

/* The orbit turns by ARC_RAD in ARC_S: by 2 pi in a period, or by omega in a second. Banks give
 * the one and fits the other, and neither would come back exactly from a conversion. */
enum { RADIUS_LT_S, PHASE_RAD, ARC_RAD, ARC_S };
_Static_assert(ARC_S + 1 == N_CIRCLE_TERMS, "other models put their terms after these");

Orbit circular_orbit(double period_s, double radius_lt_s, double phase_rad)
{
    return (Orbit){DELAY_CIRCULAR, {radius_lt_s, phase_rad, 2 * PI, period_s}};
}

Template circular_template(double period_s, double radius_lt_s, double phase_rad)
{
    return template_make(DELAY_CIRCULAR, (const double[]){period_s, radius_lt_s, phase_rad});
}

Orbit circular_orbit_at_omega(double omega_rad_per_s, double radius_lt_s, double phase_rad)
{
    if (radius_lt_s == 0)
        return (Orbit){0};
    const double wrapped_rad = phase_rad - 2 * PI * floor(phase_rad / (2 * PI));
    return (Orbit){DELAY_CIRCULAR, {radius_lt_s, wrapped_rad, omega_rad_per_s, 1}};
}

static double omega_of(const Orbit *orbit)
{
    return orbit->terms[ARC_RAD] / orbit->terms[ARC_S];
}

Circle circle_of(const Orbit *orbit)
{
    const double *terms = orbit->terms;
    if (terms[ARC_RAD] == 0)
        return (Circle){0};
    return (Circle){terms[ARC_S] * (2 * PI / terms[ARC_RAD]), terms[RADIUS_LT_S], terms[PHASE_RAD],
                    omega_of(orbit)};
}

static Orbit make(const double *values)
{
    return circular_orbit(values[0], values[1], values[2]);
}

static void parameters(double *values, const Orbit *orbit)
{
    const Circle circle = circle_of(orbit);
    values[0] = circle.period_s;
    values[1] = circle.radius_lt_s;
    values[2] = circle.phase_rad;
}

static const char *fault(const Orbit *orbit)
{
    const Circle circle = circle_of(orbit);
    if (!isfinite(circle.period_s))
        return "the period is too large for float32";
    if (circle.period_s == 0)
        return "the period is zero";
    if (circle.period_s < 1e-3F)
        return "the period is below the limit of 0.001 s";
    if (!(fabs(circle.radius_lt_s) <= 1e5))
        return "the radius is beyond the limit of 100000 light-seconds";
    /* Beyond this, float32 steps of the angle pass a thousandth of a radian. */
    if (!(fabs(circle.phase_rad) <= 1e4))
        return "the phase is beyond the limit of 10000 rad";
    if (fabs(2 * PI * circle.radius_lt_s) >= circle.period_s)
        return "the orbit is as fast as light or faster";
    return NULL;
}

static bool moves(const Orbit *orbit)
{
    return orbit->terms[RADIUS_LT_S] != 0;
}

static double angle_at(const Orbit *orbit, double time_s)
{
    return orbit->terms[ARC_RAD] * time_s / orbit->terms[ARC_S] + orbit->terms[PHASE_RAD];
}

static double lead_s(const Orbit *orbit, double time_s)
{
    return orbit->terms[RADIUS_LT_S] * sin(angle_at(orbit, time_s));
}

static Motion motion(const Orbit *orbit, double time_s)
{
    const double radius = orbit->terms[RADIUS_LT_S], omega = omega_of(orbit);
    const double angle = angle_at(orbit, time_s), lead = radius * sin(angle);
    return (Motion){lead, radius * omega * cos(angle), -lead * omega * omega};
}

static MotionBounds bounds(const Orbit *orbit, double duration_s)
{
    (void)duration_s;
    const double omega = fabs(omega_of(orbit)), speed = fabs(orbit->terms[RADIUS_LT_S]) * omega;
    return (MotionBounds){speed, speed * omega};
}

static Orbit for_timing(const Orbit *orbit)
{
    const double radius = orbit->terms[RADIUS_LT_S], omega = omega_of(orbit);
    double phase = orbit->terms[PHASE_RAD] - omega * radius * sin(orbit->terms[PHASE_RAD]);
    if (omega < 0)
        phase = PI - phase;
    return circular_orbit_at_omega(fabs(omega), fabs(radius), radius < 0 ? phase + PI : phase);
}

const DelayModel circular_model = {
    .n_parameters = 3,
    .parameter_names = {"period", "radius", "phase"},
    .make = make,
    .parameters = parameters,
    .fault = fault,
    .resampler = circular_resampler,
    .moves = moves,
    .lead_s = lead_s,
    .motion = motion,
    .bounds = bounds,
    .for_timing = for_timing,
};
