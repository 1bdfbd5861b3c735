#include "survey/bank.h"

#include "bank/builder.h"
#include "base/caller.h"
#include "base/memory.h"
#include "formats/bank_file.h"
#include "model/circular.h"
#include "os/file.h"

#include <math.h>

/* Up to this length the default periods are searched. Beyond it they grow as this power of the
 * length, which keeps the largest change of frequency, in bins, as it is. So the bank grows no
 * more. */
static const double FULL_RANGE_DURATION_S = 300, PERIOD_GROWTH = 1.5;

static BankRequest request_for(const SurveyPlan *plan)
{
    const SurveyOptions *options = plan->options;
    const Observation *observation = &plan->observation;
    const double nyquist_hz =
        0.5 / (observation->sample_time_s * MAX(options->cleaning.downsample, 1));
    BankRequest request = DEFAULT_BANK_REQUEST;
    OrbitSpace *space = &request.space;
    space->duration_s = observation_duration_s(observation);
    space->f0_hz = fmin(space->f0_hz, nyquist_hz);
    const double stretch = pow(fmax(1, space->duration_s / FULL_RANGE_DURATION_S), PERIOD_GROWTH);
    space->min_period_s *= stretch;
    space->max_period_s *= stretch;
    return request;
}

static Status build_or_take_up(Survey *survey, Error *err)
{
    SurveyPlan *plan = &survey->plan;
    const char *path = survey->folder.bank_path;
    BankRequest request = request_for(plan);
    if (file_exists(path)) {
        TRY(bank_read(&survey->bank, path, plan->caller, err));
    } else {
        const Status status = bank_build(&survey->bank, &request, plan->caller, err);
        if (status == STATUS_BAD_VALUE)
            return fail(err, status, "%s. Make a bank with `periastron bank` and pass it with -t",
                        err->text);
        TRY(status);
        TRY(bank_write(path, &survey->bank, err));
    }
    const OrbitSpace *space = &request.space;
    if (space->duration_s > FULL_RANGE_DURATION_S)
        log_line(plan->caller, LOG_WARN,
                 "So long an observation is searched for orbits of %.0f to %.0f minutes. For "
                 "shorter ones, make a bank with `periastron bank` and pass it with -t",
                 space->min_period_s / 60, space->max_period_s / 60);
    return survey_plan_note(
        plan, "Orbits covered",
        format_text(err,
                    "periods of %.0f to %.0f s, companions up to %g solar masses: %g%% at a "
                    "mismatch of %g, up to %.4g Hz",
                    space->min_period_s, space->max_period_s, space->companion_mass,
                    100 * request.coverage, request.mismatch, space->f0_hz),
        false);
}

Status survey_choose_bank(Survey *survey, Error *err)
{
    SurveyPlan *plan = &survey->plan;
    if (plan->options->bank_path) {
        survey->bank = plan->given_bank;
        plan->given_bank = (Bank){0};
    } else if (plan->options->no_orbits) {
        const Template at_rest = circular_template(1, 0, 0);
        TRY(bank_add(&survey->bank, &at_rest, err));
    } else {
        TRY(build_or_take_up(survey, err));
    }
    return survey_plan_note(plan, "Templates", format_text(err, "%zu", survey->bank.count), false);
}
