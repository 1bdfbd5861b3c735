#ifndef PERIASTRON_STAGED_STEPS_H
#define PERIASTRON_STAGED_STEPS_H

#include "staged/sweep.h"

/* How a sweep's seeds are refined. Each step predicts a survivor's phase, over the same span or a
 * longer one, and tries a table of offsets around that. Predictions and tables are learnt by taking
 * drawn pulsars through the same steps, so they fit whatever orbits are expected. */

enum { MOST_STEPS = 24, N_GRADES = 4 };

/* For survivors whose orbit is about so strong. It is written for a span that grows forwards. */
typedef struct {
    double top_strength_rad;
    /* The new orders from the old terms. The first is the change in frequency. */
    float prediction[N_ORDERS][N_TERMS];
    /* Those for a span that grows backwards follow these. */
    uint32_t first_offset, n_offsets;
} Grade;

typedef struct {
    float orders_rad[N_ORDERS];
} Offset;

typedef struct {
    StepShape shape;
    uint32_t old_points, new_points;
    double kept_share; /* Of the survivors that noise could have made. */
    Grade grades[N_GRADES];
    TermEffects *effects; /* new_points */
    Offset *offsets;
    uint16_t *offset_phases; /* For each offset and block, in 65536ths of a turn. */
    size_t n_offsets;
} Step;

typedef struct {
    Step steps[MOST_STEPS];
    size_t count;
} Steps;

/* `channels` is what the shapes of all the steps share. Free them, success or not. */
Status steps_plan(Steps *steps, const Sweep *sweep, const SweepScope *scope,
                  const StepShape *channels, Error *err);
void steps_free(Steps *steps);

/* Moves a survivor to the step's span, and names the offsets to try. */
void step_predict(const Step *step, Survivor *survivor);
/* Adds the offset of that number among the survivor's. */
void step_accept(const Step *step, Survivor *survivor, uint32_t number);

static inline double survivor_bin(const Survivor *survivor)
{
    return survivor->bin + survivor->bin_fraction / 65536.0;
}

void survivor_set_bin(Survivor *survivor, double bin);

#endif
