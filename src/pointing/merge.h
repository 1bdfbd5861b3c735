#ifndef PERIASTRON_POINTING_MERGE_H
#define PERIASTRON_POINTING_MERGE_H

#include "base/caller.h"
#include "model/eccentric.h"
#include "sift/sift.h"
#include "sift/sightings.h"

/* Many surveys' folders in, one list of sources out. docs/beams.md gives the method. */

#define MERGE_BEAM_TABLE "beams.csv"
/* In the folder of a survey that has no report: its first line says why. */
#define SURVEY_FAILURE "failure.txt"

typedef struct {
    const char *path;    /* A survey's folder, or a folder of them. */
    const char *failure; /* If not NULL, it is one survey's, and has failed for this reason. */
} MergeInput;

typedef enum {
    SURVEY_DONE,
    SURVEY_UNFINISHED,
    SURVEY_FAILED,
    SURVEY_MISSING,
    SURVEY_DAMAGED
} SurveyState;

typedef struct {
    char *path;       /* As it was given or found. */
    char *resolved;   /* From the root. */
    const char *name; /* The shortest end of that which no other has. */
    char *link;       /* From the report's folder, as a URL. */
    SurveyState state;
    char *reason; /* Unless it is done. The rest is known only if it is. */
    double ra_deg, dec_deg;
    SkyBeam sky;
    uint64_t checksum;
    bool tests_dispersion; /* Its folds do. */
    uint32_t beam;         /* Surveys of one beam's ranges of DM share this. */
    size_t n_candidates;   /* In its own table. */
    size_t n_promising;    /* The merged sources that it saw, */
    size_t best_source;    /* and the first of those. */
} MergedSurvey;

/* A row of a survey's table. What that leaves empty is NAN. */
typedef struct {
    uint32_t survey, rank;
    unsigned flags;
    double frequency_hz, dm_pc_cm3, significance, single_trial_significance, n_harmonics;
    double orbit_period_s, orbit_radius_lt_s, orbit_phase_rad, orbit_is_fixed;
    Ellipse ellipse;
    double fold_snr, pulse_width, slow_snr, barycentric_hz, acceleration_m_s2, known_harmonic;
    char known[PULSAR_NAME_BYTES];
    double observed_hz, sweep; /* As in a Tone. */
    uint32_t leader, next;     /* Its source's strongest candidate, and its next weaker one. */
} BeamCandidate;

#define NO_CANDIDATE UINT32_MAX

typedef struct {
    const BeamCandidate *best;
    double significance; /* With all the surveys' trials counted. */
    size_t n_beams;
} MergedSource;

typedef struct {
    MergedSurvey *surveys; /* By name. */
    size_t n_surveys, n_done, surveys_capacity;
    SkyBeam *beams; /* By start. */
    size_t n_beams;
    BeamCandidate *candidates; /* Strongest first. */
    size_t n_candidates, candidates_capacity;
    MergedSource *sources; /* Ranked as by the sift. */
    size_t n_sources, n_promising, n_flagged;
} Merge;

/* Reads, and writes nothing. A survey that cannot be read is logged and listed, and is no failure
 * unless all are so. `folder` is the report's. To be freed even after a failure. */
Status merge_surveys(Merge *merge, const MergeInput *inputs, size_t n_inputs, const char *folder,
                     const Caller *caller, Error *err);

static inline bool merged_source_is_promising(const MergedSource *source)
{
    return source->significance >= SIGNIFICANT && !(source->best->flags & SOURCE_INTERFERENCE);
}

/* The same source in the next weaker survey, or NULL. */
static inline const BeamCandidate *merge_next(const Merge *merge, const BeamCandidate *candidate)
{
    return candidate->next == NO_CANDIDATE ? NULL : &merge->candidates[candidate->next];
}

const char *survey_state_name(SurveyState state);

void merge_free(Merge *merge);

/* Its steps. */
void merged_survey_free(MergedSurvey *survey);
Status merge_find_surveys(Merge *merge, const MergeInput *inputs, size_t n_inputs,
                          const char *folder, Error *err);
/* Adds a finished survey's candidates, or sets its state and reason. */
Status merge_read_survey(Merge *merge, uint32_t index, Error *err);
/* Sets each candidate's leader and next, and flags interference. */
Status merge_join_candidates(Merge *merge, const Caller *caller, Error *err);

#endif
