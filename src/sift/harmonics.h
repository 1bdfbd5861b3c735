#ifndef PERIASTRON_SIFT_HARMONICS_H
#define PERIASTRON_SIFT_HARMONICS_H

#include "base/status.h"
#include "model/series.h"

/* A source's harmonics as its spectrum shows them, where the rest of the sift has only rows. */

typedef struct {
    float *powers; /* From 0 Hz to the Nyquist frequency. Noise has a mean of 1. */
    size_t n_bins;
    double bin_hz;
    double resolution_hz; /* 1 over the duration. At least twice bin_hz. */
} PowerSpectrum;

/* The largest sum of n_harmonics at a frequency within a bin of *frequency_hz, which becomes that.
 */
double harmonics_best_sum(const PowerSpectrum *spectrum, double *frequency_hz,
                          uint32_t n_harmonics);

/* The spin behind such a sum, which may be at any ratio to its frequency. */
double harmonics_find_spin(const PowerSpectrum *spectrum, double frequency_hz,
                           uint32_t n_harmonics);

/* One harmonic, at its alias if it lies above the Nyquist frequency. */
typedef struct {
    ZapRange core, zone; /* Where most of its power lies, and all that stands out. */
    double power;
} SpectralLine;

typedef struct {
    SpectralLine *lines; /* Released with free(). */
    size_t count;
} LineList;

/* A spin in the spectrum with its orbit undone, and what it covers in the raw one. Without an orbit
 * the two are the same. */
typedef struct {
    const PowerSpectrum *steady, *raw;
    double hz;
    ZapRange sweep;
} Spin;

/* Lists every harmonic until they fade. */
Status harmonics_list_lines(LineList *list, Spin spin, Error *err);

typedef struct {
    double power; /* At most. */
    bool meets_zone;
} Leakage;

/* What the lines add to a sum of n_harmonics whose frequency covers `sweep`. */
Leakage lines_leak(const LineList *list, ZapRange sweep, uint32_t n_harmonics,
                   double resolution_hz);

/* How much of a sum is due to lines that were measured with shorter samples, and have aliases in
 * this spectrum. */
double lines_aliased_power(const LineList *list, const PowerSpectrum *spectrum, double frequency_hz,
                           uint32_t n_harmonics);

void spectrum_empty_lines(PowerSpectrum *spectrum, const LineList *list);

#endif
