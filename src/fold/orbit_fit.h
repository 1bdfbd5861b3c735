#ifndef PERIASTRON_FOLD_ORBIT_FIT_H
#define PERIASTRON_FOLD_ORBIT_FIT_H

#include "fold/refine.h"

/* The part of fold_refine() that fits the spin and a circular orbit to a cube's slices. */
typedef struct {
    const FoldCube *cube;
    const ProfileStack *slices;
    double home_period_s; /* As FoldReach's orbit_period_s, but never 0. */
} OrbitFit;

/* Each improves *model, first trying frequencies that gain or lose up to spin_turns. The first
 * takes a model without an orbit; the second takes any, and gives it one if the data could show
 * one. */
void orbit_fit_isolated(const OrbitFit *fit, SpinModel *model, double spin_turns);
void orbit_fit_binary(const OrbitFit *fit, SpinModel *model, double spin_turns);

/* Sets the ranges of frequency and orbit within which the score of result->model falls by less
 * than `drop`. */
void orbit_fit_ranges(const OrbitFit *fit, FoldFit *result, double drop);

#endif
