#ifndef PERIASTRON_FOLD_SCORE_H
#define PERIASTRON_FOLD_SCORE_H

#include "fold/cube.h"

#include <complex.h>

/* How strong a folded pulsar would be under a slightly different model. The measure is Z, the sum
 * of the profile's harmonic powers, in which noise gives 2 for each harmonic. Differences of Z are
 * differences of chi-squared. */

enum { MAX_FOLD_HARMONICS = 48 };

/* Profiles, as their harmonics, that are to be turned and added: one for each slice or band. */
typedef struct {
    double complex harmonics[MAX_FOLD_HARMONICS][MAX_FOLD_SLICES];
    uint32_t n_profiles, n_harmonics;
} ProfileStack;

typedef struct {
    uint32_t first, count;
} ProfileRun;

/* A cube's profiles as harmonics, scaled so that the power of a sum over all of them is Z. */
typedef struct {
    const FoldCube *cube;
    float complex harmonics[MAX_FOLD_SLICES][MAX_FOLD_BANDS][MAX_FOLD_HARMONICS];
    uint32_t n_harmonics; /* Those below the Nyquist frequency. */
    double sample_noise;  /* The rms of one dedispersed sample; 0 for constant data. */
} FoldSpectra;

typedef struct {
    double score;         /* Z, less a price for each harmonic: what refining makes largest. */
    uint32_t n_harmonics; /* The number that scores best. */
    double complex profile[MAX_FOLD_HARMONICS];
} FoldScore;

void fold_spectra_init(FoldSpectra *spectra, const FoldCube *cube);

/* How far each slice, or each band, must be turned to follow `model` and not the cube's own. */
void fold_slice_turns(double *turns, const FoldCube *cube, const SpinModel *model);
void fold_band_turns(double *turns, const FoldCube *cube, double dm_pc_cm3);

/* A profile for each slice at this DM; and one for each band with this spin and orbit. */
void fold_stack_slices(ProfileStack *stack, const FoldSpectra *spectra, double dm_pc_cm3);
void fold_stack_bands(ProfileStack *stack, const FoldSpectra *spectra, const SpinModel *model);

/* Adds the profiles after moving each to later phases by turns[i]. */
FoldScore fold_score(const ProfileStack *stack, const double *turns);
/* Only these profiles and harmonics, scaled so that noise still gives 2 for each harmonic. */
FoldScore fold_score_part(const ProfileStack *stack, const double *turns, ProfileRun run,
                          uint32_t n_harmonics);

/* The signal-to-noise ratio in the first n_harmonics, where the noise has `share` of the whole
 * observation's variance. */
double fold_signal_to_noise(const double complex *profile, uint32_t n_harmonics, double share);

/* The rms error of the pulse phase, in turns, that lowers Z by 1. */
double fold_phase_error_turns(const FoldScore *score);

/* How much earlier than in their sum the pulse comes in each profile, to first order. Returns the
 * rms error of the mean of these. */
double fold_time_profiles(double *early_turns, const ProfileStack *stack, const double *turns);

/* The variance of the profiles' phases over what the noise explains, and at least 1. Pulses that
 * change their shape raise it, and so does red noise. */
double fold_phase_scatter(const ProfileStack *stack, const double *turns);

/* Whether, in parts of the time, the pulse is out of step with the sum, by more than white noise
 * explains. A pulse that only brightens and fades is not. */
bool fold_pulses_stray(const ProfileStack *slices, const double *turns);

/* The phase of the profile's peak, from 0 to 1; and its width at half height, in turns. */
double fold_peak_turns(const FoldScore *score, double *width_turns);

#endif
