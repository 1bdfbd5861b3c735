#ifndef PERIASTRON_STAGED_CLIMB_H
#define PERIASTRON_STAGED_CLIMB_H

#include "staged/worker.h"

/* One stretch, from its seeds through all the steps. */

/* A survivor over the whole series, and by how much its weighted powers exceed noise's mean. */
typedef struct {
    Survivor survivor;
    float score;
} Finalist;

enum { STRETCH_FINALISTS = 96 };

typedef struct Climb Climb;

Status climb_open(Climb **opened, const StagedPlan *plan, Error *err);
/* Gives at most STRETCH_FINALISTS. */
Status climb_stretch(Climb *climb, Finalist *finalists, size_t *n_finalists, const Stretch *stretch,
                     Worker *worker, Error *err);
/* Accepts NULL. */
void climb_close(Climb *climb);

#endif
