#ifndef PERIASTRON_STAGED_VERDICT_H
#define PERIASTRON_STAGED_VERDICT_H

#include "staged/echo.h"

/* How strong a track is, once it has been polished, and how often noise would do as well. */

typedef struct {
    Track track;
    size_t n_orders; /* The rest are 0. With 1, the pulsar shows no orbit. */
    double powers[MOST_HARMONICS];
    uint32_t n_harmonics;   /* Of the most significant plain sum: 1, 2, 4, 8 or 16. */
    double phase_error_rad; /* In each order. */
    /* Minus log10 of how often a series of noise holds as good a track, at any spin and orbit. */
    double significance;
} Verdict;

/* Climbs to the nearest peak, with as many orders as serve it best. The echo is spoilt. */
Verdict judge_echo(Echo *echo, const StagedPlan *plan);

void echo_powers(double *powers, const Echo *echo);

/* Minus log10 of the chance that so many harmonics of noise add up to more. It has no limit. */
double log_chance_of_sum(double sum, size_t n_harmonics);

#endif
