#ifndef PERIASTRON_SURVEY_PLAN_H
#define PERIASTRON_SURVEY_PLAN_H

#include "base/caller.h"
#include "clean/clean_options.h"
#include "dedisperse/dm_plan.h"
#include "search/search.h"
#include "telescope/reader.h"

/* What a survey is asked to do, and the trials that this comes to. See docs/survey.md. */

typedef struct {
    const char *const *paths;
    size_t n_paths;
    const char *folder;
    bool overwrite; /* Drop what the folder holds of another survey, or of this one. */

    bool has_dms;
    DmRange dms;
    ReaderOptions reading;
    CleanOptions cleaning;
    double f0_hz, padding;
    const char *bank_path, *zap_path; /* May be NULL. */
    bool no_orbits;
    uint32_t scratch_limit_mib;
    bool has_fold_count;
    uint32_t n_folds;

    EngineOptions engine;
    const char *version, *revision;
} SurveyOptions;

/* One time series to search. */
typedef struct {
    const char *path; /* NULL if it is to be dedispersed from the plan's reader. */
    double dm;
    uint64_t digest; /* Of a file's samples and facts. */
} SurveyTrial;

/* A line of the report's settings. */
typedef struct {
    const char *name;
    char *value;
    bool decides_results; /* So a folder cannot be resumed with another value. */
} SurveySetting;

enum { MAX_SURVEY_SETTINGS = 32 };

typedef struct {
    const SurveyOptions *options;
    const Caller *caller;
    Reader *reader;          /* Of the observation with channels; NULL if the inputs are series. */
    Observation observation; /* That one, or the longest series. Without channel_mhz. */
    SurveyTrial *trials;     /* By rising DM. */
    size_t n_trials;
    size_t batch_trials; /* How many are dedispersed in one pass over the data. */
    ZapList zaps;
    Bank given_bank; /* Empty if one is to be built. */
    SurveySetting settings[MAX_SURVEY_SETTINGS];
    size_t n_settings;
} SurveyPlan;

/* Reads all inputs once, to know them again later, and writes nothing. The options must outlive
 * the plan, which is to be freed even after a failure. */
Status survey_plan_make(SurveyPlan *plan, const SurveyOptions *options, const Caller *caller,
                        Error *err);

/* Takes over `value`, from format_text(): NULL gives STATUS_NO_MEMORY. */
Status survey_plan_note(SurveyPlan *plan, const char *name, char *value, bool decides_results);

void survey_plan_free(SurveyPlan *plan);

#endif
