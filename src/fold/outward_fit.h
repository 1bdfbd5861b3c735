#ifndef PERIASTRON_FOLD_OUTWARD_FIT_H
#define PERIASTRON_FOLD_OUTWARD_FIT_H

#include "fold/orbit_fit.h"

/* A side lobe of the true orbit still follows the pulses for a short while. If they stray from
 * *model, this fits it to that while alone, and then to more and more of the time. Returns whether
 * that led to a clearly better orbit, which then replaces *model. */
bool outward_fit_model(const OrbitFit *whole, SpinModel *model);

#endif
