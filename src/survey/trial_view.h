#ifndef PERIASTRON_SURVEY_TRIAL_VIEW_H
#define PERIASTRON_SURVEY_TRIAL_VIEW_H

#include "sift/harmonics.h"
#include "survey/survey.h"

/* One trial's series on the host, made again, and its spectra as the search sees them. Starts
 * zeroed. */
typedef struct {
    size_t trial;
    Series series;
    PowerSpectrum raw; /* Without an orbit. Its user keeps it in step with a growing list. */
} TrialView;

/* Does nothing if it shows that trial already. */
Status trial_view_show(TrialView *view, Survey *survey, size_t trial, const ZapList *zaps,
                       Error *err);

/* The spectrum with an orbit undone. Its powers are released with free_large(). */
Status trial_view_undo_orbit(PowerSpectrum *spectrum, const TrialView *view, const Survey *survey,
                             const Template *orbit, const ZapList *zaps, Error *err);

void trial_view_free(TrialView *view);

#endif
