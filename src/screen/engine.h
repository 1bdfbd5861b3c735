#ifndef PERIASTRON_SCREEN_ENGINE_H
#define PERIASTRON_SCREEN_ENGINE_H

#include "model/harmonic.h"
#include "model/resample.h"
#include "screen/precision.h"

/* An engine screens templates: it finds, fast and to within screen/margin.h, every harmonic sum
 * above a floor. The search then computes the few that matter in double precision, so no engine's
 * rounding reaches a result. */

/* Engines work on samples[i] * scale, whose spectrum has a mean power of 1; floors, sums and the
 * peak are in those units. The samples have zero mean, and outlive the engine. */
typedef struct {
    const double *samples;
    double scale;
    Geometry geometry;
} ScreenSeries;

typedef struct {
    Resampler resampler;
    float floors[N_LEVELS]; /* At least 0; may be infinite. */
} ScreenItem;

/* A sum for which sum_is_searched(), and which is above its item's floor. */
typedef struct {
    uint32_t item, index, level;
    float sum;
} Hit;

enum { MAX_BATCH_ITEMS = 1024, MAX_BATCH_HITS = 1 << 15 };

typedef struct {
    /* In. All items are of one DelayKind. */
    ScreenItem items[MAX_BATCH_ITEMS];
    size_t n_items;
    bool ends_with_canary; /* Read only by an engine that has a guest series. */
    /* Out. Hits come in any order. */
    Hit hits[MAX_BATCH_HITS];
    size_t n_hits;
    bool overflowed;  /* Some hits are missing. Those present are sound. */
    float peak_power; /* The largest in bins 1 to K - 1 of any item; infinite if out of range. */
} ScreenBatch;

typedef struct Engine Engine;

/* A back end puts this at the start of its own structure. */
struct Engine {
    /* Screens a batch, or with `finish` only begins to. Up to two batches may then be under way,
     * and they finish in the order they started. After a failure only `close` may be called. */
    Status (*start)(Engine *engine, ScreenBatch *batch, Error *err);
    Status (*finish)(Engine *engine, ScreenBatch *batch, Error *err); /* May be NULL. */
    void (*close)(Engine *engine);
    Precision precision;   /* As delivered: it may be finer than was asked for. */
    size_t granule;        /* Batches run best in multiples of this many items. */
    size_t max_items;      /* In a batch; 0 means MAX_BATCH_ITEMS. */
    char description[192]; /* For the log. */
};

#endif
