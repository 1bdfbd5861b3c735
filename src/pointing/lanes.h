#ifndef PERIASTRON_POINTING_LANES_H
#define PERIASTRON_POINTING_LANES_H

#include "pointing/seats.h"

/* Hands beams to threads, each with a seat on a device or the CPU, and hands them on when a device
 * fails. */

typedef struct {
    Status status;
    char *reason; /* Of a failure; NULL if memory ran out. Released with free(). */
} BeamOutcome;

/* Runs on a lane's thread, with its share of everything in the options and the caller. */
typedef Status BeamWork(const BeamFiles *beam, const SurveyOptions *options, const Caller *caller,
                        Error *err);

typedef struct {
    const BeamList *list;
    const Seating *seating;
    const SurveyOptions *options;
    BeamWork *work;
} LanesJob;

/* Fills an outcome for each beam. A beam's failure is logged, and is none of the whole. */
Status lanes_run(BeamOutcome *outcomes, const LanesJob *job, const Caller *caller, Error *err);

#endif
