#ifndef PERIASTRON_STAGED_SWEEP_H
#define PERIASTRON_STAGED_SWEEP_H

#include "staged/population.h"

/* A sweep is one pass of the first stage: every spin, in each segment of the series, with a number
 * of harmonics. Its templates are points of a lattice of terms, chosen for each band of spins. */

typedef struct {
    Population population;
    double duration_s, top_spin_hz, nyquist_hz;
} SweepScope;

typedef struct {
    uint32_t first_tile, n_tiles, first_template, n_templates;
    uint32_t n_harmonics; /* Less than the sweep's where those would pass the Nyquist frequency. */
    uint32_t margin;      /* As in SeedLayout. */
    double share;         /* Of the pulsars that the sweep covers. */
} SpinBand;

enum { MOST_BANDS = 96 };

typedef struct {
    uint32_t n_segments, n_harmonics;
    double spacing_rad, tile_hz;
    SpinBand bands[MOST_BANDS];
    size_t n_bands;
    SeedTemplate *templates; /* Sorted by their terms, within each band. */
    size_t n_templates;
    double work;     /* FFTs of SEED_POINTS. */
    double coverage; /* The share of the population that has a template, roughly. */
} Sweep;

/* Takes the likeliest templates until `work` is spent, or few pulsars are left. Free the sweep,
 * success or not. */
Status sweep_plan(Sweep *sweep, const SweepScope *scope, uint32_t n_segments, uint32_t n_harmonics,
                  double work, Error *err);
void sweep_free(Sweep *sweep);

/* The template nearest to these orders, in radians, or NULL if the sweep has none there. */
const SeedTemplate *sweep_template_at(const Sweep *sweep, double spin_hz, const double *orders_rad);

static inline uint32_t transforms_per_lane(uint32_t n_harmonics)
{
    return n_harmonics * (n_harmonics + 1) / 2;
}

#endif
