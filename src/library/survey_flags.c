#include "library/survey_flags.h"

#include "base/parse.h"
#include "base/version.h"

enum { MAX_FOLDS = 1000 };

static Status parse_scratch_limit(void *unused, const char *text, Error *err)
{
    (void)unused;
    uint32_t mib;
    return parse_count(&mib, text, "--scratch-limit", 1, UINT32_MAX, err);
}

const Flag survey_output_flags[] = {
    {"output", 'o', "DIR", "the folder to write", TEXT_AT(SurveyOptions, folder)}, {0}};

const Flag survey_flags[] = {
    {"dm", 0, "LOW:HIGH[:STEP]", "trial DMs; the step follows the smearing unless given",
     PARSED_AT(SurveyOptions, dms, parse_dm_range), GIVEN_AT(SurveyOptions, has_dms)},
    {"f0", 'f', "HZ", "the highest spin frequency (1000)",
     REAL_AT(SurveyOptions, f0_hz, 1e-3, 16000)},
    {"padding", 'P', "FACTOR",
     "for -t and --no-orbits: the least padded length over the series' own, 1 to 10 (2)",
     REAL_AT(SurveyOptions, padding, 1, 10), GIVEN_AT(SurveyOptions, has_padding)},
    {"template-bank-file", 't', "FILE",
     "try each orbit of this bank, in place of the search in stages",
     TEXT_AT(SurveyOptions, bank_path)},
    {"no-orbits", 0, NULL, "search for isolated pulsars only", SWITCH_AT(SurveyOptions, no_orbits)},
    {"no-fast-folding", 0, NULL, "leave out the search for slow pulsars",
     SWITCH_AT(SurveyOptions, no_slow_search)},
    {"zaplist-file", 'l', "FILE", "known interference, to remove and to flag",
     TEXT_AT(SurveyOptions, zap_path)},
    {"fold", 0, "N", "fold the best N (default: the significant ones, 8 to 256)",
     COUNT_AT(SurveyOptions, n_folds, 0, MAX_FOLDS), GIVEN_AT(SurveyOptions, has_fold_count)},
    {"memory-limit", 0, "MIB", "use no more of the host's memory than this (half of it)",
     COUNT_AT(SurveyOptions, memory_limit_mib, 1, UINT32_MAX)},
    {0}};

const Flag survey_folder_flags[] = {
    {"scratch-limit", 0, "MIB", "has no effect, since no series goes to disk",
     PARSED_BY(parse_scratch_limit)},
    {"overwrite", 0, NULL, "start again, whatever survey the folder holds",
     SWITCH_AT(SurveyOptions, overwrite)},
    {0}};

SurveyOptions survey_default_options(void)
{
    return (SurveyOptions){.f0_hz = 1000,
                           .padding = 2,
                           .stages = staged_default_request(),
                           .engine = DEFAULT_ENGINE_OPTIONS,
                           .version = program_version,
                           .revision = program_revision};
}

Status survey_options_settle(SurveyOptions *options, Error *err)
{
    if (options->bank_path && options->no_orbits)
        return fail(err, STATUS_BAD_VALUE, "give either -t FILE or --no-orbits, not both");
    const char *staged_flag = options->orbit_flag ? options->orbit_flag : options->depth_flag;
    if (staged_flag && (options->bank_path || options->no_orbits))
        return fail(err, STATUS_BAD_VALUE, "--%s is for the search in stages, so not for %s",
                    staged_flag, options->no_orbits ? "--no-orbits" : "-t");
    options->stages.is_space_alone = options->orbit_flag != NULL;
    return STATUS_OK;
}
