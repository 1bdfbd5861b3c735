#ifndef PERIASTRON_FOLD_ORBIT_FIT_H
#define PERIASTRON_FOLD_ORBIT_FIT_H

#include "fold/refine.h"

/* The part of fold_refine() that fits the spin and an orbit to a cube's slices. The orbit is
 * eccentric if the model that it starts from is. */
typedef struct {
    const FoldCube *cube;
    const ProfileStack *slices;
    ProfileRun run;       /* The slices that count. */
    double home_period_s; /* As FoldReach's orbit_period_s, but never 0. */
    const Orbit *anchor;  /* Its Doppler shift is kept where the data cannot tell. May be NULL. */
    bool starts_close;    /* The model to improve is on the right peak already. */
} OrbitFit;

/* Improves *model, first trying frequencies that gain or lose up to spin_turns. With `with_orbit`
 * it takes any model, and gives it an orbit if the data could show one; otherwise one that has
 * none. */
void orbit_fit_model(const OrbitFit *fit, SpinModel *model, double spin_turns, bool with_orbit);

/* Sets the ranges of frequency and orbit within which the score of result->model falls by less
 * than `drop`. */
void orbit_fit_ranges(const OrbitFit *fit, FoldFit *result, double drop);

#endif
