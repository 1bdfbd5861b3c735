#include "survey/bank.h"

#include "bank/builder.h"
#include "base/caller.h"
#include "base/memory.h"
#include "formats/bank_file.h"
#include "model/circular.h"
#include "os/file.h"

#include <math.h>

/* Below this share of the expected pulsars, the log says what would cover more. */
static const double THIN_COVERAGE = 0.85;

static BankRequest request_for(const SurveyPlan *plan)
{
    const SurveyOptions *options = plan->options;
    const Observation *observation = &plan->observation;
    const double nyquist_hz =
        0.5 / (observation->sample_time_s * MAX(options->cleaning.downsample, 1));
    BankRequest request = DEFAULT_BANK_REQUEST;
    request.space = stretched_orbit_space(observation_duration_s(observation));
    request.space.f0_hz = fmin(request.space.f0_hz, nyquist_hz);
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
    if (space->min_period_s > DEFAULT_ORBIT_SPACE.min_period_s)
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
    } else if (plan->options->no_orbits || plan->in_stages) {
        const Template at_rest = circular_template(1, 0, 0);
        TRY(bank_add(&survey->bank, &at_rest, err));
    } else {
        TRY(build_or_take_up(survey, err));
    }
    if (plan->in_stages)
        return !plan->options->folder || file_exists(survey->folder.bank_path)
                   ? STATUS_OK
                   : survey_write_found_orbits(survey, err);
    return survey_plan_note(plan, "Templates", format_text(err, "%zu", survey->bank.count), false);
}

Status survey_plan_stages(Survey *survey, const Geometry *geometry, Error *err)
{
    SurveyPlan *plan = &survey->plan;
    StagedOutlook *stages = &survey->stages;
    TRY(searcher_plan_stages(stages, survey->searcher, &plan->options->stages, geometry, err));
    char *covered = format_text(err,
                                "%.0f%% of such pulsars up to %.4g Hz, in segments down to %.4g s; "
                                "%.0f%% over the whole length from the start",
                                100 * stages->coverage, stages->top_spin_hz,
                                stages->shortest_segment_s, 100 * stages->coherent_coverage);
    if (covered)
        log_line(plan->caller, LOG_INFO, "Plan: the first stage covers %s", covered);
    if (stages->coverage < THIN_COVERAGE)
        log_line(plan->caller, LOG_WARN,
                 "Many of those orbits are out of reach at this length. Raise --depth, or search "
                 "parts with --start and --length");
    TRY(survey_plan_note(plan, "Orbits covered", covered, false));
    if (stages->fitting_share >= NEARLY_ALL_FIT)
        return STATUS_OK;
    char *unfit = format_text(err,
                              "%.0f%% of those pulsars go round too often to be followed for the "
                              "whole length, and must show in a part of it",
                              100 * (1 - stages->fitting_share));
    if (unfit)
        log_line(plan->caller, LOG_INFO, "Plan: %s", unfit);
    return survey_plan_note(plan, "Short orbits", unfit, false);
}

Status survey_write_found_orbits(const Survey *survey, Error *err)
{
    Bank bank = {0};
    const Template at_rest = circular_template(1000, 0, 0);
    Status status = bank_add(&bank, &at_rest, err);
    for (size_t i = 0; i < survey->sources.count && status == STATUS_OK; i++) {
        const Source *source = &survey->sources.sources[i];
        if (source->significance >= SIGNIFICANT && orbit_moves(&source->orbit))
            status = bank_add(&bank, &source->orbit, err);
    }
    if (status == STATUS_OK)
        status = bank_write(survey->folder.bank_path, &bank, err);
    bank_free(&bank);
    return status;
}
