#ifndef PERIASTRON_TIMING_PREDICTOR_H
#define PERIASTRON_TIMING_PREDICTOR_H

#include "base/caller.h"
#include "telescope/earth/barycentre.h"
#include "timing/timing_model.h"

/* The pulse phase that a timing model gives to one observation, at the top of its band. */
typedef struct {
    const TimingModel *model;
    DelayTable delays;
    long double start_mjd, turns_at_zero;
    double dispersion_s;
    double dm_pc_cm3;          /* As the telescope sees it, Doppler shift included. */
    double acceleration_per_s; /* The most by which the frequency changes, as a share of itself. */
} Predictor;

/* A top_mhz of 0 stands for infinity. The model must outlive the predictor, which is to be freed
 * even after a failure. STATUS_BAD_VALUE if the data cannot be barycentred. */
Status predictor_make(Predictor *predictor, const TimingModel *model,
                      const Observation *observation, double top_mhz, const Caller *caller,
                      Error *err);

/* At a time after the first sample. Whole turns count from about there. */
double predictor_turns(const Predictor *predictor, double time_s);

void predictor_free(Predictor *predictor);

#endif
