#include "staged/request.h"

#include <math.h>

StagedRequest staged_default_request(void)
{
    StagedRequest request = {DEFAULT_ORBIT_SPACE, false, 1};
    request.space.min_period_s = request.space.max_period_s = 0;
    return request;
}

/* That keeps the largest change of frequency, in bins, as it is at 300 s. */
OrbitSpace stretched_orbit_space(double duration_s)
{
    const double stretch = pow(fmax(duration_s / 300, 1), 1.5);
    OrbitSpace space = DEFAULT_ORBIT_SPACE;
    space.duration_s = duration_s;
    space.min_period_s *= stretch;
    space.max_period_s *= stretch;
    return space;
}

OrbitSpace staged_orbit_space(const StagedRequest *request, double duration_s, double top_spin_hz)
{
    const OrbitSpace usual = stretched_orbit_space(duration_s);
    OrbitSpace space = request->space;
    space.duration_s = duration_s;
    space.f0_hz = request->is_space_alone ? top_spin_hz : usual.f0_hz;
    if (space.min_period_s == 0) {
        space.min_period_s = usual.min_period_s;
        space.max_period_s = usual.max_period_s;
    }
    return space;
}

Status staged_request_check(const StagedRequest *request, const Geometry *geometry, Error *err)
{
    const OrbitSpace space =
        staged_orbit_space(request, geometry->n_samples * geometry->sample_time_s, 1);
    return request->is_space_alone ? orbit_space_check(&space, err) : STATUS_OK;
}
