#ifndef PERIASTRON_SIFT_HISTORY_H
#define PERIASTRON_SIFT_HISTORY_H

#include "sift/sift.h"

/* A source's detections on several dates, and the orbit that they suggest. */

/* At the middle of the observation. 0 if it has no date. */
double detection_mjd(const Detection *detection, const SiftInput *inputs);

/* NAN where the result cannot be barycentred. */
double detection_barycentric_hz(const Detection *detection, const SourceList *list);

typedef struct {
    double spin_hz, period_s, radius_lt_s;
    double spin_swing_hz, acceleration_m_s2; /* The ellipse's half axes. */
} OrbitGuess;

/* In a circular orbit, acceleration against frequency is an ellipse. False unless three or more of
 * the source's detections give one. */
bool source_guess_orbit(OrbitGuess *guess, const Source *source, const SourceList *list);

/* A CSV file with a line for each detection. */
void source_csv_write_history(FILE *stream, const SourceList *list, const SiftInput *inputs);

/* For people: the detections of those among the first max_shown that were seen on several dates. */
void source_history_write(FILE *stream, const SourceList *list, const SiftInput *inputs,
                          size_t max_shown);

#endif
