#include "survey/plan.h"

#include "base/memory.h"
#include "formats/bank_file.h"
#include "search/telescope_settings.h"
#include "survey/inputs.h"
#include "telescope/digest.h"
#include "telescope/downsample.h"
#include "telescope/earth/retiming.h"
#include "telescope/interference.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* For one spectrum. Lower than any source that matters, so it only keeps the lists short. */
static const double FALSE_ALARM = 0.08;

SearchSettings survey_search_settings(const SurveyPlan *plan, size_t trial, uint32_t n_samples,
                                      double sample_time_s)
{
    const double highest_hz = plan->reader ? tier_of(&plan->tiers, trial)->highest_hz : INFINITY;
    const SearchSettings asked = {fmin(plan->options->f0_hz, highest_hz), FALSE_ALARM,
                                  .padding = plan->options->padding};
    return telescope_settings(&asked, false, n_samples, sample_time_s);
}

Status survey_largest_geometry(Geometry *geometry, const SurveyPlan *plan, Error *err)
{
    const uint32_t factor = MAX(plan->options->cleaning.downsample, 1) *
                            (plan->reader ? plan->tiers.tiers->subbands.factor : 1);
    const uint32_t n_samples = (uint32_t)MIN(plan->observation.n_samples / factor, MAX_SAMPLES);
    const double sample_time_s = plan->observation.sample_time_s * factor;
    const SearchSettings settings = survey_search_settings(plan, 0, n_samples, sample_time_s);
    return geometry_init(geometry, &settings, n_samples, sample_time_s, err);
}

Status survey_plan_note(SurveyPlan *plan, const char *name, char *value, bool decides_results)
{
    assert(plan->n_settings < MAX_SURVEY_SETTINGS);
    if (!value)
        return STATUS_NO_MEMORY;
    plan->settings[plan->n_settings++] = (SurveySetting){name, value, decides_results};
    return STATUS_OK;
}

static Status note_deciding(SurveyPlan *plan, const char *name, char *value)
{
    return survey_plan_note(plan, name, value, true);
}

/* Each only if it is given, since a folder of format 1 has none of these lines. */
static Status note_reading(SurveyPlan *plan, Error *err)
{
    const ReaderOptions *reading = &plan->options->reading;
    if (reading->span.start_s > 0)
        TRY(note_deciding(plan, "Start (s)", format_text(err, "%.12g", reading->span.start_s)));
    if (reading->span.length_s > 0)
        TRY(note_deciding(plan, "Length (s)", format_text(err, "%.12g", reading->span.length_s)));
    if (reading->has_channel_dm)
        TRY(note_deciding(plan, "DM within channels",
                          format_text(err, "%.12g", reading->channel_dm)));
    if (reading->polarisations)
        TRY(note_deciding(
            plan, "Polarisations",
            format_text(err, "%s",
                        reading->polarisations == POLARISATIONS_STOKES ? "Stokes" : "a pair")));
    return STATUS_OK;
}

static Status note_dedispersion(SurveyPlan *plan, Error *err)
{
    const SurveyOptions *options = plan->options;
    const CleanOptions *cleaning = &options->cleaning;
    static const char *const windows[] = {"none", "Hann", "Hamming"};
    TRY(note_deciding(plan, "DM step",
                      options->dms.step > 0 ? format_text(err, "%.12g", options->dms.step)
                                            : format_text(err, "%s", "from the smearing")));
    if (plan->format > 1)
        TRY(note_deciding(plan, "Further downsampling",
                          format_text(err, "%s", "as the smearing allows")));
    else
        TRY(note_deciding(plan, SURVEY_BATCH_TRIALS, format_text(err, "%zu", plan->batch_trials)));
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
                                     digest_bytes(0, items, count * size)));
}

static char *checksum_text(const SurveyPlan *plan, bool is_known, Error *err)
{
    return is_known ? format_text(err, "%016" PRIx64, plan->input_digest)
                    : format_text(err, "%s", SURVEY_CHECKSUM_UNKNOWN);
}

Status survey_plan_learn_input(SurveyPlan *plan, Error *err)
{
    uint64_t of_files;
    TRY(reader_finish_digest(&of_files, plan->reader, err));
    /* A file's name can decide which beam it holds, and so the position. */
    const Observation *observation = &plan->observation;
    const double place[] = {observation->beam, observation->ra_deg, observation->dec_deg};
    plan->input_digest = digest_bytes(0, place, sizeof place) + of_files;
    SurveySetting *setting = plan->settings;
    while (strcmp(setting->name, SURVEY_CHECKSUM) != 0)
        setting++;
    free(setting->value);
    return (setting->value = checksum_text(plan, true, err)) ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status note_stages(SurveyPlan *plan, Error *err)
{
    const StagedRequest *request = &plan->options->stages;
    const OrbitSpace space =
        staged_orbit_space(request, observation_duration_s(&plan->observation), 0);
    TRY(note_deciding(
        plan, "Orbits searched in stages",
        format_text(
            err,
            "%speriods of %.6g to %.6g s, pulsar from %g and companion up to %g solar masses, "
            "sine of the inclination up to %g, eccentricity up to %g",
            request->is_space_alone ? "" : "the known kinds of binary; and, up to 400 Hz, ",
            space.min_period_s, space.max_period_s, space.pulsar_mass, space.companion_mass,
            space.alpha, space.max_eccentricity)));
    return note_deciding(plan, "Depth", format_text(err, "%.12g", request->depth));
}

static Status note_clock(SurveyPlan *plan, Error *err)
{
    const Observation *observation = &plan->observation;
    if (plan->reading.clock != CLOCK_STEADY || !observation_may_need_steadying(observation))
        return STATUS_OK;
    Sightline line;
    char text[LACKS_TEXT_BYTES];
    const unsigned lacks = sightline_make(&line, observation);
    if (lacks)
        log_line(plan->caller, LOG_WARN,
                 "The Earth's turning may smear fast pulsars in so long an observation, and %s",
                 sightline_lacks_format(text, lacks));
    const double *place_m = line.site.itrf_m;
    return note_deciding(
        plan, "Earth's turning taken out at (m)",
        format_text(err, lacks ? "no site" : "%.0f:%.0f:%.0f", place_m[0], place_m[1], place_m[2]));
}

static Status note_settings(SurveyPlan *plan, Error *err)
{
    const SurveyOptions *options = plan->options;
    TRY(survey_plan_note(plan, "Periastron version", format_text(err, "%s", options->version),
                         false));
    /* Not the version, since a survey that one release began must go on under the next. */
    TRY(note_deciding(plan, "Folder format", format_text(err, "%d", plan->format)));
    TRY(note_deciding(plan, "Downsampling",
                      format_text(err, "%u", MAX(options->cleaning.downsample, 1))));
    TRY(note_reading(plan, err));
    TRY(note_clock(plan, err));
    TRY(note_deciding(plan, "DM trials",
                      format_text(err, "%zu, from %.12g to %.12g", plan->n_trials,
                                  plan->trials[0].dm, plan->trials[plan->n_trials - 1].dm)));
    TRY(note_deciding(plan, SURVEY_CHECKSUM, checksum_text(plan, plan->knows_input, err)));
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
    /* A flag that 1.0 lacks makes this another survey than one of its folders holds. */
    plan->in_stages =
        !options->no_orbits && (plan->format > 1 || options->orbit_flag || options->depth_flag);
    if (plan->in_stages)
        return note_stages(plan, err);
    return note_deciding(
        plan, "Template bank",
        format_text(err, "%s", options->no_orbits ? "no orbits" : "built for the observation"));
}

void survey_warn_of_bank_flags(const SurveyOptions *options, const Caller *caller)
{
    if (options->has_padding)
        log_line(caller, LOG_WARN,
                 "-P is for -t and --no-orbits: the search in stages pads nothing, "
                 "and only the ends of its range of spins may move. --depth makes it finer");
    if (options->engine.kernels)
        log_line(caller, LOG_WARN,
                 "--kernels is for -t and --no-orbits: the search in stages has only one set");
}

Status survey_plan_make(SurveyPlan *plan, const SurveyOptions *options, const Caller *caller,
                        Error *err)
{
    *plan = (SurveyPlan){.options = options, .caller = caller};
    if (options->bank_path)
        TRY(bank_read(&plan->given_bank, options->bank_path, plan->caller, err));
    TRY(survey_inputs_open(plan, err));
    const double duration_s = observation_duration_s(&plan->observation);
    if (options->zap_path)
        TRY(interference_read(&plan->zaps, options->zap_path, options->reading.zap_format,
                              duration_s, plan->caller, err));
    return STATUS_OK;
}

/* Format 1 planned its trials as if no channel were dedispersed and the band had no gap. */
static Observation as_planned(const Observation *observation, int format)
{
    Observation seen = *observation;
    if (format > 1)
        return seen;
    seen.channel_dm = 0;
    const uint32_t last = seen.n_channels - 1;
    if (seen.bandwidth_mhz > (seen.n_channels + 0.75) * seen.channel_width_mhz)
        seen.channel_width_mhz = (seen.channel_mhz[0] - seen.channel_mhz[last]) / last;
    return seen;
}

Status survey_plan_settle(SurveyPlan *plan, int format, size_t batch_trials, Error *err)
{
    plan->format = format;
    plan->batch_trials = batch_trials > 0 ? batch_trials : plan->n_trials;
    plan->reading = plan->options->reading;
    plan->reading.has_warned = true; /* Each series has been read once. */
    plan->reading.clock = format > 1 ? CLOCK_STEADY : CLOCK_AS_RECORDED;
    if (plan->reader) {
        TRY(reader_set_clock(plan->reader, plan->reading.clock, err));
        const Observation seen = as_planned(reader_observation(plan->reader), format);
        if (format == 1)
            TRY(survey_inputs_plan_dms(plan, &seen, err));
        Observation cleaned;
        TRY(observation_downsample(&cleaned, &seen, MAX(plan->options->cleaning.downsample, 1),
                                   err));
        TRY(format > 1
                ? tier_plan_make(&plan->tiers, &plan->dms, &cleaned, DEDISPERSE_DOWNSAMPLED, err)
                : tier_plan_make_batches(&plan->tiers, &plan->dms, &cleaned, plan->batch_trials,
                                         err));
    }
    return note_settings(plan, err);
}

void survey_plan_free(SurveyPlan *plan)
{
    reader_close(plan->reader);
    free(plan->trials);
    tier_plan_free(&plan->tiers);
    free(plan->dms.dms);
    free(plan->zaps.ranges);
    bank_free(&plan->given_bank);
    for (size_t i = 0; i < plan->n_settings; i++)
        free(plan->settings[i].value);
    *plan = (SurveyPlan){0};
}
