#ifndef PERIASTRON_SURVEY_PLAN_H
#define PERIASTRON_SURVEY_PLAN_H

#include "base/caller.h"
#include "clean/clean_options.h"
#include "dedisperse/tiers.h"
#include "fold/fold.h"
#include "search/search.h"
#include "sift/known.h"
#include "telescope/reader.h"

/* What a survey is asked to do, and the trials that this comes to. See docs/survey.md. */

/* One range of the trials, searched apart from the others. See survey/share.h. */
typedef struct {
    uint32_t number, count;   /* From 1. A count of 0 stands for the whole survey. */
    const char *whole_folder; /* The survey's. The options' is then the share's own within it. */
} SurveyShare;

typedef struct {
    const char *const *paths;
    size_t n_paths;
    const char *folder; /* NULL writes nothing, and so resumes nothing. */
    bool overwrite;     /* Drop what the folder holds of another survey, or of this one. */
    SurveyShare share;
    bool only_estimates;

    bool has_dms;
    DmRange dms;
    ReaderOptions reading;
    CleanOptions cleaning;
    double f0_hz, padding;
    bool has_padding;
    const char *bank_path, *zap_path; /* May be NULL. */
    bool no_orbits;
    StagedRequest stages;                /* For a survey with neither of those. */
    const char *orbit_flag, *depth_flag; /* NULL unless one has changed it. */
    bool no_slow_search;
    uint32_t memory_limit_mib; /* Of the host; 0 for half of what it has. */
    bool has_fold_count;
    uint32_t n_folds;
    FoldProducts products;
    CatalogueOptions known;

    EngineOptions engine;
    bool has_warned; /* Of flags that are not for the search in stages. */
    const char *version, *revision;
} SurveyOptions;

/* One time series to search. */
typedef struct {
    const char *path; /* NULL if it is to be dedispersed from the plan's reader. */
    double dm;
    uint64_t digest;                       /* Of a file's samples and facts. */
    char telescope[OBSERVATION_TEXT_SIZE]; /* A file's too, and no part of that. */
    bool is_barycentred;
} SurveyTrial;

/* A line of the report's settings. */
typedef struct {
    const char *name;
    char *value;
    bool decides_results; /* So a folder cannot be resumed with another value. */
} SurveySetting;

enum { MAX_SURVEY_SETTINGS = 32, SURVEY_FORMAT = 2 };

/* The setting that names the input, and its value until that has been read. */
#define SURVEY_CHECKSUM "Input checksum"
#define SURVEY_CHECKSUM_UNKNOWN "not yet known"
/* Format 1 shares subbands only among so many trials, which changes how delays are rounded. */
#define SURVEY_BATCH_TRIALS "Trials in one pass over the data"

typedef struct {
    const SurveyOptions *options;
    const Caller *caller;
    ReaderOptions reading;   /* The options', with the clock on which the data are searched. */
    Reader *reader;          /* Of the observation with channels; NULL if the inputs are series. */
    Observation observation; /* That one, or the longest series. Without channel_mhz. */
    SurveyTrial *trials;     /* By rising DM. */
    size_t n_trials;
    DmPlan dms; /* The same, for channels. */
    TierPlan tiers;
    int format;          /* Of the folder. */
    size_t batch_trials; /* In format 1. */
    bool in_stages;      /* Format 1 builds a bank instead. */
    uint64_t input_digest;
    bool knows_input; /* The digest is complete, and is the folder's. */
    ZapList zaps;
    Bank given_bank; /* Empty if one is to be built. */
    SurveySetting settings[MAX_SURVEY_SETTINGS];
    size_t n_settings;
} SurveyPlan;

/* For a search in stages. Release 1.0 took -P and --kernels without -t, so they are no error. */
void survey_warn_of_bank_flags(const SurveyOptions *options, const Caller *caller);

/* Reads any time series, to know them again later, and writes nothing. The options must outlive
 * the plan, which is to be freed even after a failure. */
Status survey_plan_make(SurveyPlan *plan, const SurveyOptions *options, const Caller *caller,
                        Error *err);

/* Completes the plan and its settings, as a folder of this format has them. Format 1 takes
 * batch_trials, or 0 for all. */
Status survey_plan_settle(SurveyPlan *plan, int format, size_t batch_trials, Error *err);

/* Completes the digest and its setting. That is quick once the reader has been through the data. */
Status survey_plan_learn_input(SurveyPlan *plan, Error *err);

/* How a series of a trial is searched. */
SearchSettings survey_search_settings(const SurveyPlan *plan, size_t trial, uint32_t n_samples,
                                      double sample_time_s);
/* For the first trial, or the longest series. */
Status survey_largest_geometry(Geometry *geometry, const SurveyPlan *plan, Error *err);

/* Takes over `value`, from format_text(): NULL gives STATUS_NO_MEMORY. */
Status survey_plan_note(SurveyPlan *plan, const char *name, char *value, bool decides_results);

void survey_plan_free(SurveyPlan *plan);

#endif
