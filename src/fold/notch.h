#ifndef PERIASTRON_FOLD_NOTCH_H
#define PERIASTRON_FOLD_NOTCH_H

#include "clean/findings.h"
#include "fold/score.h"

/* A strong line leaks into the harmonics near it, and turns steadily from slice to slice, which a
 * fit would take for a slightly different spin. This removes those rates of turning from each
 * harmonic, but in the lowest never that of the cube's own model. */
void fold_notch(FoldSpectra *spectra, const Lines *lines);

#endif
