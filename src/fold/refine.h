#ifndef PERIASTRON_FOLD_REFINE_H
#define PERIASTRON_FOLD_REFINE_H

#include "fold/arc.h"
#include "fold/score.h"

/* Finding the model under which a folded pulsar is strongest. docs/fold.md gives the method. */

/* A pulsar that also shows without an orbit gets one only if that lowers chi-squared this much. */
#define ORBIT_GAIN_NEEDED 25.0

typedef struct {
    double low, high;
} Range;

typedef struct {
    SpinModel model; /* With the pulse's peak at phase 0. */
    /* What the data allow, to 95%. The orbit's ranges are 0 for an isolated pulsar. */
    Range frequency_hz, dm_pc_cm3, orbit_period_s, radius_lt_s, eccentricity;
    /* The orbit follows the pulses for only a part of the time: it is a side lobe of the true one,
     * or has the wrong shape. */
    bool pulses_stray;
    /* That, or the data also fit the longest or shortest period that was tried. So the ranges of
     * frequency and orbit are incomplete. */
    bool orbit_is_open;
    /* The fit has left a side lobe. The cube was folded at that, so a new one will be sharper. */
    bool has_leapt;
    double home_period_s; /* For the next pass's orbit_period_s. */
    ArcFacts arc;
    double orbit_gain; /* In chi-squared, of the best orbit over none; kept or not. */
    double signal_to_noise, width_turns;
    double peak_turns; /* 0, unless the model was not refined. */
    uint32_t n_harmonics;
} FoldFit;

/* How far from the cube's model to look. */
typedef struct {
    double spin_turns; /* Gained or lost over the observation. 0 holds spin and orbit. */
    double dm_turns;   /* Of delay across the band. */
    /* Periods from a third of this to three times it are tried, and it is favoured where the data
     * cannot tell. 0 stands for four times the observation's length. */
    double orbit_period_s;
    /* Each saves time where there are two passes. The first needs no ranges of spin and orbit, and
     * no arc. The second starts from a fitted model. */
    bool is_first_of_two, is_second_of_two;
    bool may_leap; /* From a side lobe to another orbit, however far: see fold/outward_fit.h. */
} FoldReach;

/* `stack` is scratch memory. */
FoldFit fold_refine(const FoldSpectra *spectra, const FoldReach *reach, ProfileStack *stack);

/* The same for the cube's own model, just as it is. */
FoldFit fold_assess(const FoldSpectra *spectra, ProfileStack *stack);

#endif
