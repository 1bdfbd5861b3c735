#include "model/spin_model.h"

SpinModel spin_model_from_template(double frequency_hz, const Template *orbit, double dm_pc_cm3)
{
    return (SpinModel){frequency_hz, 0, orbit_for_timing(orbit), dm_pc_cm3};
}

double spin_model_turns(const SpinModel *model, double arrival_s)
{
    /* Newton's method: two steps leave an error of lead * speed^7. */
    double lead_s = 0;
    for (int step = 0; step < 2; step++) {
        const Motion motion = orbit_motion(&model->orbit, arrival_s + lead_s);
        lead_s += (motion.lead_s - lead_s) / (1 - motion.speed);
    }
    return model->frequency_hz * (arrival_s + lead_s) + model->turns_at_zero;
}

double spin_model_arrival_s(const SpinModel *model, double turns)
{
    const double emission_s = (turns - model->turns_at_zero) / model->frequency_hz;
    return emission_s - orbit_lead_s(&model->orbit, emission_s);
}

SpinModel spin_model_without_orbit(const SpinModel *model, double duration_s)
{
    const double n_turns = spin_model_turns(model, duration_s) - spin_model_turns(model, 0);
    return (SpinModel){.frequency_hz = n_turns / duration_s,
                       .turns_at_zero = spin_model_turns(model, duration_s / 2) - n_turns / 2,
                       .dm_pc_cm3 = model->dm_pc_cm3};
}
