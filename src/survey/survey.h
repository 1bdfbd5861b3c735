#ifndef PERIASTRON_SURVEY_SURVEY_H
#define PERIASTRON_SURVEY_SURVEY_H

#include "base/caller.h"
#include "fold/fold.h"
#include "sift/sift.h"
#include "survey/folder.h"

/* From an observation to folded candidates. report/survey_report.h writes them out. */

/* The first pass searches every trial. Later ones search some again, without what was found. */
typedef struct {
    size_t number; /* From 1. */
    const ZapList *zaps;
    const bool *is_wanted; /* For each trial; NULL for all. */
} SearchPass;

typedef struct {
    size_t trial, pass;
} ResultPlace;

typedef struct SlowSurvey SlowSurvey;

typedef struct {
    SurveyPlan plan;
    SurveyFolder folder;
    Bank bank;
    StagedOutlook stages; /* For the first trial, or the longest series. */
    Searcher *searcher;
    unsigned n_lanes;        /* How many trials the CPU searches at once, */
    unsigned n_device_lanes; /* and how many a device does. */
    Beam *beam;              /* NULL if the inputs are series. */
    Findings *findings;      /* Likewise. Without the lines' ranges, which are among: */
    ZapList zaps;            /* What the search leaves out. */
    struct {
        double dedispersing_s, searching_s;
    } times;
    /* One for each trial, and then those of later passes. A source's `input` counts these. */
    SiftInput *results;
    ResultPlace *places;
    size_t n_results;
    size_t *latest_result; /* Of each trial. */
    SlowSurvey *slow;      /* NULL if slow pulsars are not searched for. */
    SourceList sources;
    FoldJob *folds; /* Of the first n_folds sources. */
    size_t n_folds;
    ArcFacts *arcs; /* What the data fix of each source's motion. */
    Catalogue catalogue;
    double field_radius_deg;
} Survey;

/* Takes up what an earlier run has left in the folder. The options must outlive the survey, which
 * is to be freed even after a failure. */
Status survey_run(Survey *survey, const SurveyOptions *options, const Caller *caller, Error *err);

/* Its first steps: all that comes before the search. */
Status survey_prepare(Survey *survey, const SurveyOptions *options, const Caller *caller,
                      Error *err);

static inline size_t survey_trial_of(const Survey *survey, const Source *source)
{
    return survey->places[source->input].trial;
}

/* Within the folder. Returns `name`. */
enum { RESULT_NAME_BYTES = 80 };
const char *survey_result_name(char name[RESULT_NAME_BYTES], const Survey *survey, size_t input);

/* Significant, and not likely interference. */
bool source_is_promising(const Source *source);

/* NULL if the source was not folded. */
const FoldJob *survey_fold_of(const Survey *survey, size_t source);

/* The best that is known of a source: from its fold if it has one, or else from the search. */
typedef struct {
    double frequency_hz, dm_pc_cm3;
    Orbit orbit; /* Zeroed if there is none. */
} SourceValues;

SourceValues survey_best_values(const Survey *survey, size_t source);
SourceValues source_search_values(const Source *source);

void survey_free(Survey *survey);

#endif
