#ifndef PERIASTRON_SCREEN_CANARY_H
#define PERIASTRON_SCREEN_CANARY_H

#include "base/caller.h"
#include "model/bank.h"
#include "screen/margin.h"

enum { CANARY_HITS_PER_LEVEL = 64 };

/* A template whose strongest sums in a series the CPU has found. It goes to a device before
 * any other and then among them, and the device must find the same. */
typedef struct {
    ScreenItem item;
    Hit hits[N_LEVELS * CANARY_HITS_PER_LEVEL];
    size_t n_hits;
    float peak_power;
} Canary;

/* The template that tests most. The bank must not be empty. */
Template canary_orbit(const Bank *bank, const Geometry *geometry);

/* Seeded noise, for a canary that serves every series of a geometry. Release the samples with
 * free_large(). */
Status canary_noise(ScreenSeries *series, double **samples, const Geometry *geometry, Error *err);

/* `scratch` is overwritten. */
Status canary_make(Canary *canary, const ScreenSeries *series, const Template *orbit,
                   ScreenBatch *scratch, const Caller *caller, Error *err);

/* STATUS_WRONG_ANSWER unless the batch's hits for `item` are the canary's, to within the margin. */
Status canary_check(const Canary *canary, const ScreenBatch *batch, uint32_t item, Margin margin,
                    Error *err);

#endif
