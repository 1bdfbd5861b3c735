#include "model/spin_model.h"

#include "base/status.h"

#include <math.h>

double wrap_angle(double angle_rad)
{
    return angle_rad - 2 * PI * floor(angle_rad / (2 * PI));
}

SpinModel spin_model_from_template(double frequency_hz, const Template *orbit, double dm_pc_cm3)
{
    SpinModel model = {.frequency_hz = frequency_hz, .dm_pc_cm3 = dm_pc_cm3};
    if (orbit->radius_lt_s == 0)
        return model;
    const double radius = orbit->radius_lt_s, omega = 2 * PI / orbit->period_s;
    /* The resampler counts emission time from the first sample's, not from the orbit's centre. */
    double phase = orbit->phase_rad - omega * radius * sin((double)orbit->phase_rad);
    if (omega < 0)
        phase = PI - phase;
    model.radius_lt_s = fabs(radius);
    model.omega_rad_per_s = fabs(omega);
    model.phase_rad = wrap_angle(radius < 0 ? phase + PI : phase);
    return model;
}

double spin_model_orbit_period_s(const SpinModel *model)
{
    return spin_model_has_orbit(model) ? 2 * PI / model->omega_rad_per_s : 0;
}

double spin_model_turns(const SpinModel *model, double arrival_s)
{
    /* Newton's method: two steps leave an error of radius * speed^7. */
    double lead_s = 0;
    for (int step = 0; step < 2 && spin_model_has_orbit(model); step++) {
        const double angle = model->omega_rad_per_s * (arrival_s + lead_s) + model->phase_rad;
        lead_s += (model->radius_lt_s * sin(angle) - lead_s) /
                  (1 - model->radius_lt_s * model->omega_rad_per_s * cos(angle));
    }
    return model->frequency_hz * (arrival_s + lead_s) + model->turns_at_zero;
}

double spin_model_arrival_s(const SpinModel *model, double turns)
{
    const double emission_s = (turns - model->turns_at_zero) / model->frequency_hz;
    return emission_s -
           model->radius_lt_s * sin(model->omega_rad_per_s * emission_s + model->phase_rad);
}

SpinModel spin_model_without_orbit(const SpinModel *model, double duration_s)
{
    const double n_turns = spin_model_turns(model, duration_s) - spin_model_turns(model, 0);
    return (SpinModel){.frequency_hz = n_turns / duration_s,
                       .turns_at_zero = spin_model_turns(model, duration_s / 2) - n_turns / 2,
                       .dm_pc_cm3 = model->dm_pc_cm3};
}
