#ifndef PERIASTRON_TELESCOPE_EARTH_RETIMING_H
#define PERIASTRON_TELESCOPE_EARTH_RETIMING_H

#include "telescope/earth/barycentre.h"
#include "telescope/reader_options.h"

/* Puts recorded samples on another clock, by now and then dropping or repeating one. Zeroed, it
 * changes nothing. */
typedef struct {
    DelayTable delays;
    double rate;        /* The barycentre's seconds in one of the new clock's. */
    bool moves_samples; /* Not if that would do more harm than the Earth does. */
    double sample_time_s;
    uint64_t n_recorded;
    double *channel_mhz; /* As the barycentre sees them. */
} Retiming;

/* Also changes *facts to describe the new samples, which then must not outlive the retiming. Data
 * that cannot be barycentred are STATUS_BAD_VALUE for that clock, and are left alone for the steady
 * one. To be freed even after a failure. */
Status retiming_make(Retiming *retiming, Observation *facts, SampleClock clock, Error *err);

/* Returns how many new samples from `first` on, 1 to `most`, are the recorded ones from *recorded
 * on. */
size_t retiming_stretch(const Retiming *retiming, uint64_t first, size_t most, uint64_t *recorded);

/* How much later than the new clock says something was recorded. */
double retiming_lag_s(const Retiming *retiming, double time_s);

/* How much later than its place a new sample was taken, by the new clock: a sample at most. */
double retiming_rounding_s(const Retiming *retiming, uint64_t sample);

/* Whether the Earth can bend the phase enough, at any site, for samples to be moved. */
bool observation_may_need_steadying(const Observation *facts);

void retiming_free(Retiming *retiming);

#endif
