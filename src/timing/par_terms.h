#ifndef PERIASTRON_TIMING_PAR_TERMS_H
#define PERIASTRON_TIMING_PAR_TERMS_H

#include "timing/timing_model.h"

/* Gathers a model from the named terms of an ephemeris, or of a catalogue's entry. Start from
 * zeros. */
typedef struct {
    bool is_rough; /* In: a catalogue's entry, which may give a minor term twice. */
    TimingModel model;
    long double period_s, period_rate, orbit_days; /* Until they are converted. */
    bool has_longitude, has_latitude, has_j_name, has_spin_rate, has_units, is_binary, is_tempo2;
    /* How well they are known, by their digits and their errors. */
    double position_error_deg, relative_spin_error;
    char ignored[160]; /* The names of what could change the phase, but is not in the model. */
} ParTerms;

/* `error` is the word after the value, or "". A whole number there counts in the last digit. */
Status par_terms_take(ParTerms *terms, const char *name, const char *value, const char *error,
                      Error *err);

/* The same for a line of such words, which it changes. Comments are passed over. */
Status par_terms_take_line(ParTerms *terms, char *line, Error *err);

/* Completes the model. */
Status par_terms_finish(ParTerms *terms, Error *err);

#endif
