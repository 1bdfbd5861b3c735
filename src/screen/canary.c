#include "screen/canary.h"

#include "base/memory.h"
#include "model/statistics.h"
#include "screen/engines.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TRIES = 8, TEMPLATES_CONSIDERED = 64, NOISE_HITS_PER_LEVEL = 300 };

/* A fast orbit, because a bank usually starts with the one that needs no resampling. */
Template canary_orbit(const Bank *bank, const Geometry *geometry)
{
    const double duration_s = geometry->n_samples * geometry->sample_time_s;
    Template best = bank_template(bank, 0);
    for (size_t t = 1; t < MIN(bank->count, TEMPLATES_CONSIDERED); t++) {
        const Template orbit = bank_template(bank, t);
        if (orbit_bounds(&orbit, duration_s).speed > orbit_bounds(&best, duration_s).speed)
            best = orbit;
    }
    return best;
}

Status canary_noise(ScreenSeries *series, double **samples, const Geometry *geometry, Error *err)
{
    const uint32_t n_samples = geometry->n_samples;
    double *noise = *samples = allocate_large(n_samples, sizeof *noise, err);
    if (!noise)
        return STATUS_NO_MEMORY;
    uint64_t state = 1;
    int64_t total = 0;
    for (size_t i = 0; i < n_samples; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        noise[i] = (double)(uint32_t)(state >> 32);
        total += (int64_t)(state >> 32);
    }
    const double mean = (double)total / n_samples;
    double energy = 0;
    for (size_t i = 0; i < n_samples; i++) {
        noise[i] -= mean;
        energy += noise[i] * noise[i];
    }
    *series = (ScreenSeries){noise, sqrt(geometry->padded_length / energy), *geometry};
    return STATUS_OK;
}

static int by_falling_sum(const void *left, const void *right)
{
    const float a = ((const Hit *)left)->sum, b = ((const Hit *)right)->sum;
    return (a < b) - (a > b);
}

/* Keeps the strongest hits of each level, and lifts the floors over the others. */
static void keep_strongest(Canary *canary, ScreenBatch *batch)
{
    qsort(batch->hits, batch->n_hits, sizeof *batch->hits, by_falling_sum);
    size_t seen[N_LEVELS] = {0};
    canary->n_hits = 0;
    for (const Hit *hit = batch->hits; hit < batch->hits + batch->n_hits; hit++) {
        if (seen[hit->level] < CANARY_HITS_PER_LEVEL)
            canary->hits[canary->n_hits++] = *hit;
        else if (seen[hit->level] == CANARY_HITS_PER_LEVEL)
            canary->item.floors[hit->level] = hit->sum;
        seen[hit->level]++;
    }
}

/* The first floors suit white noise. Other data take a few more tries. */
static Status find_hits(Canary *canary, Engine *engine, ScreenBatch *batch, Error *err)
{
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        batch->items[0] = canary->item;
        batch->n_items = 1;
        TRY(engine->start(engine, batch, err));
        canary->peak_power = batch->peak_power;
        keep_strongest(canary, batch);
        if (!batch->overflowed && canary->n_hits > 0)
            return STATUS_OK;
        for (size_t level = 0; level < N_LEVELS && !batch->overflowed; level++)
            canary->item.floors[level] /= 8;
    }
    /* No sum stands out, so the device can only be asked to invent none. */
    canary->n_hits = 0;
    for (uint32_t level = 0; level < N_LEVELS; level++)
        canary->item.floors[level] = (float)(2U << level) * canary->peak_power + 1;
    return STATUS_OK;
}

Status canary_make(Canary *canary, const ScreenSeries *series, const Template *orbit,
                   ScreenBatch *scratch, const Caller *caller, Error *err)
{
    const Geometry *geometry = &series->geometry;
    canary->item.resampler = resampler_make(orbit, geometry);
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        const double n_sums = fmin(geometry->end, (double)geometry->top * (1U << level));
        canary->item.floors[level] = (float)sum_at_chance(NOISE_HITS_PER_LEVEL / n_sums, level);
    }
    Engine *engine;
    TRY(engine_open_on_cpu(&engine, series, PRECISION_FINE, caller, err));
    const Status status = find_hits(canary, engine, scratch, err);
    engine->close(engine);
    return status;
}

/* The least that one engine can report where the other reported `sum`. */
static double least_counterpart(Margin margin, double sum, uint32_t level)
{
    return margin_low(margin, margin_low(margin, sum, level), level);
}

static bool must_be_found(const Canary *canary, const Hit *hit, Margin margin)
{
    return least_counterpart(margin, hit->sum, hit->level) > canary->item.floors[hit->level];
}

Status canary_check(const Canary *canary, const ScreenBatch *batch, uint32_t item, Margin margin,
                    Error *err)
{
    bool found[COUNT_OF(canary->hits)] = {false};
    size_t n_wrong = 0, n_missing = 0;
    for (const Hit *hit = batch->hits; hit < batch->hits + batch->n_hits; hit++) {
        if (hit->item != item)
            continue;
        size_t k = 0;
        while (k < canary->n_hits &&
               (canary->hits[k].index != hit->index || canary->hits[k].level != hit->level))
            k++;
        if (k == canary->n_hits) {
            n_wrong += must_be_found(canary, hit, margin);
            continue;
        }
        found[k] = true;
        const float known = canary->hits[k].sum;
        n_wrong += least_counterpart(margin, MAX(known, hit->sum), hit->level) >
                   (double)MIN(known, hit->sum);
    }
    for (size_t k = 0; k < canary->n_hits; k++)
        n_missing += !found[k] && must_be_found(canary, &canary->hits[k], margin);
    if (n_wrong + n_missing > 0)
        return fail(err, STATUS_WRONG_ANSWER,
                    "it failed a known-answer test (%zu sums wrong and %zu missing of %zu)",
                    n_wrong, n_missing, canary->n_hits);
    return STATUS_OK;
}
