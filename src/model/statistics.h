#ifndef PERIASTRON_MODEL_STATISTICS_H
#define PERIASTRON_MODEL_STATISTICS_H

#include "model/harmonic.h"

/* What is reported where the chance is too small for a double. */
#define SATURATED_SIGNIFICANCE 320.0

/* The chance for one bin that gives `false_alarm` for a whole spectrum. */
float single_bin_chance(double false_alarm, uint32_t n_bins);

/* The sum at `level` that noise passes with this chance: infinite for 0, and 0 for 1. */
double sum_at_chance(double chance, uint32_t level);

/* Minus log10 of the chance that noise gives a larger sum. */
double sum_significance(double sum, uint32_t level);

#endif
