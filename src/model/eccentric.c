#include "model/eccentric.h"

#include "base/status.h"

#include <math.h>

enum { ECCENTRICITY = N_CIRCLE_TERMS, PERIASTRON_RAD };

/* Faster orbits need relativity, which this model leaves out. */
static const double MAX_SPEED_OVER_C = 0.1;

Orbit eccentric_orbit(const Orbit *circle, Ellipse ellipse)
{
    Orbit orbit = *circle;
    orbit.kind = DELAY_ECCENTRIC;
    orbit.terms[ECCENTRICITY] = ellipse.eccentricity;
    orbit.terms[PERIASTRON_RAD] = ellipse.periastron_rad;
    return orbit;
}

Ellipse ellipse_of(const Orbit *orbit)
{
    if (orbit->kind != DELAY_ECCENTRIC)
        return (Ellipse){0};
    return (Ellipse){orbit->terms[ECCENTRICITY], orbit->terms[PERIASTRON_RAD]};
}

/* Halley's method from Danby's start. The last step is so small that it needs no new sine. */
Anomaly eccentric_anomaly(double mean_anomaly_rad, double eccentricity)
{
    const double mean = mean_anomaly_rad - 2 * PI * rint(mean_anomaly_rad / (2 * PI));
    double u = mean + copysign(0.85 * eccentricity, mean);
    for (int tries = 0;; tries++) {
        const double sine = sin(u), cosine = cos(u);
        const double excess = u - eccentricity * sine - mean, slope = 1 - eccentricity * cosine;
        const double step = -excess * slope / (slope * slope - 0.5 * excess * eccentricity * sine);
        if (!(fabs(step) > 3e-6) || tries == 30) {
            const double kept = 1 - 0.5 * step * step;
            return (Anomaly){sine * kept + cosine * step, cosine * kept - sine * step};
        }
        u += step;
    }
}

double first_mean_anomaly_rad(const Orbit *orbit)
{
    return circle_of(orbit).phase_rad + PI - orbit->terms[PERIASTRON_RAD];
}

static Orbit make(const double *values)
{
    const Orbit circle = circular_model.make(values);
    return eccentric_orbit(&circle, (Ellipse){values[3], values[4]});
}

static void parameters(double *values, const Orbit *orbit)
{
    circular_model.parameters(values, orbit);
    values[3] = orbit->terms[ECCENTRICITY];
    values[4] = orbit->terms[PERIASTRON_RAD];
}

static bool moves(const Orbit *orbit)
{
    return circular_model.moves(orbit);
}

static Motion motion(const Orbit *orbit, double time_s)
{
    const Circle circle = circle_of(orbit);
    const double e = orbit->terms[ECCENTRICITY], w = orbit->terms[PERIASTRON_RAD];
    const double omega = circle.omega_rad_per_s;
    const Anomaly u = eccentric_anomaly(omega * time_s + first_mean_anomaly_rad(orbit), e);
    const double cosine_part = -circle.radius_lt_s * sin(w);
    const double sine_part = -circle.radius_lt_s * cos(w) * sqrt(1 - e * e);
    const double lead = cosine_part * (u.cosine - e) + sine_part * u.sine;
    const double nearness = 1 / (1 - e * u.cosine);
    return (Motion){lead, (sine_part * u.cosine - cosine_part * u.sine) * omega * nearness,
                    -lead * omega * omega * nearness * nearness * nearness};
}

static double lead_s(const Orbit *orbit, double time_s)
{
    return motion(orbit, time_s).lead_s;
}

/* At periastron, and seen from the worst side. No sine is taken, so all hosts get the same. */
static MotionBounds bounds(const Orbit *orbit, double duration_s)
{
    const MotionBounds circle = circular_model.bounds(orbit, duration_s);
    const double e = orbit->terms[ECCENTRICITY];
    return (MotionBounds){circle.speed * sqrt((1 + e) / (1 - e)),
                          circle.acceleration_per_s / ((1 - e) * (1 - e))};
}

static const char *fault(const Orbit *orbit)
{
    const char *of_circle = circular_model.fault(orbit);
    if (of_circle)
        return of_circle;
    if (circle_of(orbit).radius_lt_s < 0)
        return "the radius is negative";
    if (!(orbit->terms[ECCENTRICITY] >= 0 && orbit->terms[ECCENTRICITY] <= (float)MAX_ECCENTRICITY))
        return "the eccentricity is not from 0 to 0.99";
    if (!(fabs(orbit->terms[PERIASTRON_RAD]) <= 4 * PI))
        return "the periastron is beyond two turns; give it in radians";
    if (bounds(orbit, 0).speed > MAX_SPEED_OVER_C)
        return "the orbit passes the limit of 0.1 of the speed of light";
    return NULL;
}

static Orbit for_timing(const Orbit *orbit)
{
    const Circle circle = circle_of(orbit);
    const double omega = circle.omega_rad_per_s, w = orbit->terms[PERIASTRON_RAD];
    const Orbit shifted = circular_orbit_at_omega(omega, circle.radius_lt_s,
                                                  circle.phase_rad - omega * lead_s(orbit, 0));
    return eccentric_orbit(&shifted,
                           (Ellipse){orbit->terms[ECCENTRICITY], w - 2 * PI * floor(w / (2 * PI))});
}

const DelayModel eccentric_model = {
    .n_parameters = 5,
    .parameter_names = {"period", "radius", "phase", "eccentricity", "periastron"},
    .make = make,
    .parameters = parameters,
    .fault = fault,
    .resampler = eccentric_resampler,
    .moves = moves,
    .lead_s = lead_s,
    .motion = motion,
    .bounds = bounds,
    .for_timing = for_timing,
};
