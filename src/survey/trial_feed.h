#ifndef PERIASTRON_SURVEY_TRIAL_FEED_H
#define PERIASTRON_SURVEY_TRIAL_FEED_H

#include "survey/plan.h"

/* Hands a survey's trials to the search, ready to run. While one is searched, a second thread
 * whitens the next and a third dedisperses the next batch into the scratch folder. */
typedef struct TrialFeed TrialFeed;

typedef struct {
    size_t trial;
    PreparedSeries series; /* The caller's to free. */
    Observation facts;
} FedTrial;

/* Starts on the trials that are wanted, a flag for each. All arguments must outlive the feed, which
 * has the plan's reader to itself until it is closed. */
Status trial_feed_open(TrialFeed **opened, const SurveyPlan *plan, const bool *is_wanted,
                       const char *scratch_folder, Error *err);

/* Whether trial_feed_next() would return at once. If not, and the wait is for a batch,
 * *batch_fraction says how much of that is done; otherwise it is negative. */
bool trial_feed_is_ready(TrialFeed *feed, double *batch_fraction);

/* Gives the wanted trials in order. To be called no more often than there are any, and not after a
 * failure. */
Status trial_feed_next(TrialFeed *feed, FedTrial *fed, Error *err);

/* Stops the work under way. Accepts NULL. */
void trial_feed_close(TrialFeed *feed);

#endif
