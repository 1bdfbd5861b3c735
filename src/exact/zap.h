#ifndef PERIASTRON_EXACT_ZAP_H
#define PERIASTRON_EXACT_ZAP_H

#include "model/flatten.h"
#include "model/geometry.h"
#include "model/series.h"

typedef void (*ZapStore)(void *context, uint32_t bin, Amplitude noise);

/* Calls `store` with the seeded noise of each zapped bin in the band, in the order that
 * docs/search.md defines. Bins outside the band use up their random numbers too, except in a range
 * that would bring their total past 2^22. STATUS_BAD_VALUE, with nothing stored, for a list that
 * covers the band more than 8 times over and more than 2^22 bins. `zaps` may be NULL. */
Status zap_draw_noise(const ZapList *zaps, const Geometry *geometry, const SearchSettings *settings,
                      float first_sample, ZapStore store, void *context, Error *err);

/* The same with zeros, for the spectrum of `length` samples. */
Status zap_empty(const ZapList *zaps, uint32_t length, double sample_time_s, ZapStore store,
                 void *context, Error *err);

/* The refusal that those two would give. */
Status zap_check(const ZapList *zaps, uint32_t length, double sample_time_s, Error *err);

typedef struct {
    uint32_t first, end;
} BinSpan;

/* The bins that a list zaps in one spectrum, in order and each once. */
typedef struct {
    BinSpan *spans;
    size_t count, n_bins;
    ZapList list; /* A copy. */
    uint32_t length;
    double sample_time_s;
} ZapSpans;

/* Does no work if they were made from the same before. Both accept zeroed spans. */
Status zap_spans_update(ZapSpans *spans, const ZapList *zaps, uint32_t length, double sample_time_s,
                        Error *err);
void zap_spans_free(ZapSpans *spans);

#endif
