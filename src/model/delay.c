#include "model/delay.h"

#include "model/eccentric.h"
#include "model/resample.h"

#include <stdio.h>

static const DelayModel *const MODELS[N_DELAY_KINDS] = {
    [DELAY_CIRCULAR] = &circular_model,
    [DELAY_ECCENTRIC] = &eccentric_model,
};

const DelayModel *delay_model(DelayKind kind)
{
    return MODELS[kind];
}

Orbit orbit_make(DelayKind kind, const double *parameters)
{
    return MODELS[kind]->make(parameters);
}

size_t orbit_parameters(double parameters[MAX_ORBIT_PARAMETERS], const Orbit *orbit)
{
    MODELS[orbit->kind]->parameters(parameters, orbit);
    return MODELS[orbit->kind]->n_parameters;
}

Template template_make(DelayKind kind, const double *parameters)
{
    double rounded[MAX_ORBIT_PARAMETERS] = {0};
    for (size_t p = 0; p < MODELS[kind]->n_parameters; p++) {
        /* Volatile, because gcc 12 has been seen to drop a rounding to float and back. */
        const volatile float narrow = (float)parameters[p];
        rounded[p] = narrow;
    }
    return orbit_make(kind, rounded);
}

const char *template_format(char text[TEMPLATE_TEXT_BYTES], const Template *orbit)
{
    double parameters[MAX_ORBIT_PARAMETERS];
    const size_t count = orbit_parameters(parameters, orbit);
    for (size_t p = 0, length = 0; p < count; p++)
        length += (size_t)snprintf(text + length, TEMPLATE_TEXT_BYTES - length, "%s%.9g",
                                   p ? " " : "", parameters[p]);
    return text;
}

const char *orbit_fault(const Orbit *orbit)
{
    return MODELS[orbit->kind]->fault(orbit);
}

Resampler resampler_make(const Template *orbit, const Geometry *geometry)
{
    return MODELS[orbit->kind]->resampler(orbit, geometry);
}

bool orbit_moves(const Orbit *orbit)
{
    return MODELS[orbit->kind]->moves(orbit);
}

bool orbits_are_equal(const Orbit *a, const Orbit *b)
{
    for (size_t t = 0; t < MAX_ORBIT_TERMS; t++)
        if (a->terms[t] != b->terms[t])
            return false;
    return a->kind == b->kind;
}

bool orbits_move_alike(const Orbit *a, const Orbit *b)
{
    return orbit_moves(a) ? orbits_are_equal(a, b) : !orbit_moves(b);
}

double orbit_lead_s(const Orbit *orbit, double time_s)
{
    return orbit_moves(orbit) ? MODELS[orbit->kind]->lead_s(orbit, time_s) : 0;
}

Motion orbit_motion(const Orbit *orbit, double time_s)
{
    return orbit_moves(orbit) ? MODELS[orbit->kind]->motion(orbit, time_s) : (Motion){0};
}

MotionBounds orbit_bounds(const Orbit *orbit, double duration_s)
{
    return orbit_moves(orbit) ? MODELS[orbit->kind]->bounds(orbit, duration_s) : (MotionBounds){0};
}

Orbit orbit_for_timing(const Orbit *orbit)
{
    return orbit_moves(orbit) ? MODELS[orbit->kind]->for_timing(orbit) : (Orbit){0};
}
