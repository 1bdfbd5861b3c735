#include "survey/plan.h"

#include "base/memory.h"
#include "fold/cube.h"
#include "formats/bank_file.h"
#include "survey/inputs.h"
#include "telescope/interference.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

Status survey_plan_note(SurveyPlan *plan, const char *name, char *value, bool decides_results)
{
    assert(plan->n_settings < MAX_SURVEY_SETTINGS);
    if (!value)
        return STATUS_NO_MEMORY;
    plan->settings[plan->n_settings++] = (SurveySetting){name, value, decides_results};
    return STATUS_OK;
}

/* One batch is dedispersed while the one before is searched, so two must fit. */
static Status size_batches(SurveyPlan *plan, Error *err)
{
    enum { MIB = 1 << 20, HEADER_ROOM_BYTES = 4096 };
    const SurveyOptions *options = plan->options;
    const uint64_t n_samples = plan->observation.n_samples / MAX(options->cleaning.downsample, 1);
    const uint64_t trial_bytes = n_samples * sizeof(float) + HEADER_ROOM_BYTES;
    const uint64_t n_fitting = (uint64_t)options->scratch_limit_mib * MIB / trial_bytes;
    plan->batch_trials = plan->n_trials;
    if (n_fitting >= plan->n_trials)
        return STATUS_OK;
    if (n_fitting < 2)
        return fail(err, STATUS_BAD_VALUE,
                    "--scratch-limit must be at least %" PRIu64 " MiB, to hold two DM trials",
                    2 * trial_bytes / MIB + 1);
    const size_t most = (size_t)(n_fitting / 2), n_batches = (plan->n_trials + most - 1) / most;
    plan->batch_trials = (plan->n_trials + n_batches - 1) / n_batches;
    return STATUS_OK;
}

static Status note_deciding(SurveyPlan *plan, const char *name, char *value)
{
    return survey_plan_note(plan, name, value, true);
}

static Status note_dedispersion(SurveyPlan *plan, Error *err)
{
    const SurveyOptions *options = plan->options;
    const CleanOptions *cleaning = &options->cleaning;
    static const char *const windows[] = {"none", "Hann", "Hamming"};
    TRY(note_deciding(plan, "DM step",
                      options->dms.step > 0 ? format_text(err, "%.12g", options->dms.step)
                                            : format_text(err, "%s", "from the smearing")));
    TRY(note_deciding(plan, "Trials in one pass over the data",
                      format_text(err, "%zu", plan->batch_trials)));
    TRY(note_deciding(plan, "Masking of interference",
                      format_text(err, "%s", cleaning->no_mask ? "off" : "on")));
    TRY(note_deciding(
        plan, "Ignored frequencies (MHz)",
        format_text(err, "%s", cleaning->ignored_mhz ? cleaning->ignored_mhz : "none")));
    TRY(note_deciding(
        plan, "Band order",
        format_text(err, "%s", options->reading.flip_band ? "flipped" : "as stored")));
    if (plan->observation.format == FORMAT_WAPP)
        return note_deciding(plan, "Lag window",
                             format_text(err, "%s", windows[options->reading.lag_window]));
    static const char *const signs[] = {
        [SIGN_FROM_FILE] = "as stored", [SIGN_SIGNED] = "signed", [SIGN_UNSIGNED] = "unsigned"};
    return note_deciding(plan, "Sign of samples",
                         format_text(err, "%s", signs[options->reading.sign]));
}

static Status note_list(SurveyPlan *plan, const char *name, const char *things, const void *items,
                        size_t count, size_t size, Error *err)
{
    if (count == 0)
        return note_deciding(plan, name, format_text(err, "%s", "none"));
    return note_deciding(plan, name,
                         format_text(err, "%zu %s, checksum %016" PRIx64, count, things,
                                     survey_digest(0, items, count * size)));
}

static Status note_settings(SurveyPlan *plan, uint64_t input_digest, Error *err)
{
    const SurveyOptions *options = plan->options;
    TRY(survey_plan_note(plan, "Periastron version", format_text(err, "%s", options->version),
                         false));
    /* Not the version, since a survey that one release began must go on under the next. */
    TRY(note_deciding(plan, "Folder format", format_text(err, "%d", 1)));
    TRY(note_deciding(plan, "Downsampling",
                      format_text(err, "%u", MAX(options->cleaning.downsample, 1))));
    TRY(note_deciding(plan, "DM trials",
                      format_text(err, "%zu, from %.12g to %.12g", plan->n_trials,
                                  plan->trials[0].dm, plan->trials[plan->n_trials - 1].dm)));
    TRY(note_deciding(plan, "Input checksum", format_text(err, "%016" PRIx64, input_digest)));
    if (plan->reader)
        TRY(note_dedispersion(plan, err));
    TRY(note_deciding(plan, "Highest spin frequency (Hz)",
                      format_text(err, "%.12g", options->f0_hz)));
    TRY(note_deciding(plan, "Least padding", format_text(err, "%.12g", options->padding)));
    TRY(note_list(plan, "Listed interference", "ranges", plan->zaps.ranges, plan->zaps.count,
                  sizeof(ZapRange), err));
    if (options->bank_path)
        return note_list(plan, "Template bank", "templates as given", plan->given_bank.parameters,
                         plan->given_bank.count, bank_template_bytes(&plan->given_bank), err);
    return note_deciding(
        plan, "Template bank",
        format_text(err, "%s", options->no_orbits ? "no orbits" : "built for the observation"));
}

Status survey_plan_make(SurveyPlan *plan, const SurveyOptions *options, const Caller *caller,
                        Error *err)
{
    *plan = (SurveyPlan){.options = options, .caller = caller};
    if (options->bank_path)
        TRY(bank_read(&plan->given_bank, options->bank_path, plan->caller, err));
    uint64_t input_digest;
    TRY(survey_inputs_open(plan, &input_digest, err));
    if (plan->reader)
        TRY(size_batches(plan, err));
    const double duration_s = observation_duration_s(&plan->observation);
    if (options->zap_path)
        TRY(interference_read(&plan->zaps, options->zap_path, options->reading.zap_format,
                              duration_s, plan->caller, err));
    return note_settings(plan, input_digest, err);
}

void survey_plan_free(SurveyPlan *plan)
{
    reader_close(plan->reader);
    free(plan->trials);
    free(plan->zaps.ranges);
    bank_free(&plan->given_bank);
    for (size_t i = 0; i < plan->n_settings; i++)
        free(plan->settings[i].value);
    *plan = (SurveyPlan){0};
}
