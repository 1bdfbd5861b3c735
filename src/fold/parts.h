#ifndef PERIASTRON_FOLD_PARTS_H
#define PERIASTRON_FOLD_PARTS_H

#include "fold/refine.h"

/* A finished fold in all its detail, for arrival times and for other programs. */

/* A moment at which the model's phase is 0, at the top of the band. */
typedef struct {
    double time_s; /* After the first sample, as recorded. */
    double period_s;
} Pulse;

typedef struct {
    /* Where the band's mean delay holds, and how much later than at the top a pulse arrives there.
     * Both are 0 for data that name no frequency. */
    double mhz, delay_s;
} FoldBand;

typedef struct {
    uint32_t n_slices, n_bands;
    /* All turned to follow the fitted model: bin b is centred on phase b / FOLD_BINS. Each has zero
     * mean. In their sum, noise gives each harmonic's real and imaginary part a variance of 1. */
    float profiles[MAX_FOLD_SLICES][MAX_FOLD_BANDS][FOLD_BINS];
    FoldBand bands[MAX_FOLD_BANDS]; /* From the top down. */
    uint64_t n_samples[MAX_FOLD_SLICES];
    /* Those nearest to each slice's start and middle in turn, and to the end. */
    Pulse pulses[2 * MAX_FOLD_SLICES + 1];
} FoldParts;

/* top_mhz is that of a FoldJob. */
void fold_parts_make(FoldParts *parts, const FoldSpectra *spectra, const FoldFit *fit,
                     double top_mhz);

/* Moves a profile to later phases. */
void profile_turn(float to[FOLD_BINS], const float from[FOLD_BINS], double turns);

/* To and from harmonics 1 to N_PROFILE_HARMONICS. */
enum { N_PROFILE_HARMONICS = FOLD_BINS / 2 - 1 };
void profile_harmonics(double complex *harmonics, const float profile[FOLD_BINS]);
void profile_from_harmonics(float profile[FOLD_BINS], const double complex *harmonics);

#endif
