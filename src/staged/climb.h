#ifndef PERIASTRON_STAGED_CLIMB_H
#define PERIASTRON_STAGED_CLIMB_H

#include "staged/worker.h"

/* One stretch, from its seeds through all the steps. */

typedef struct {
    Survivor survivor;
    uint32_t n_points; /* Its span: nearly always the whole series. */
    float score;       /* By how much its weighted powers exceed noise's mean. */
} Finalist;

enum { STRETCH_FINALISTS = 128 };

typedef struct Climb Climb;

Status climb_open(Climb **opened, const StagedPlan *plan, Error *err);
/* Gives at most STRETCH_FINALISTS. */
Status climb_stretch(Climb *climb, Finalist *finalists, size_t *n_finalists, const Stretch *stretch,
                     Worker *worker, Error *err);
/* Accepts NULL. */
void climb_close(Climb *climb);

#endif
