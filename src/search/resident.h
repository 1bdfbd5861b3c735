#ifndef PERIASTRON_SEARCH_RESIDENT_H
#define PERIASTRON_SEARCH_RESIDENT_H

#include "exact/zap.h"
#include "screen/canary.h"
#include "search/ladder.h"

/* Keeps a search wholly on the device: the series is whitened there, and is a guest of an engine
 * whose own series is seeded noise with a known answer. All of it lasts from one series to the next
 * while the geometry is the same. Starts zeroed. */
typedef struct {
    ZapSpans zaps;
    DeviceSeries *series;

    double *noise;
    ScreenSeries known;
    Template canary_orbit;
    Canary canary;

    Engine *engine;
    Precision asked_precision;
    size_t asked_items;
    bool engine_is_proven;
    Precision last_needed; /* By the series before. */
} Resident;

/* Whitens the job's samples into resident->series, and sets prepared->on_device and its mean power.
 * Leaves those alone if the device is not the place for this series. `scratch` is overwritten. */
Status resident_whiten(Resident *resident, PreparedSeries *prepared, const SearchJob *job,
                       const Bank *bank, Ladder *ladder, ScreenBatch *scratch, const Caller *caller,
                       Error *err);

/* Makes resident->engine ready to screen that series. It is NULL if there is none, or if the series
 * was lost on the way. */
Status resident_seat(Resident *resident, const PreparedSeries *prepared, size_t n_templates,
                     Precision precision, Ladder *ladder, Error *err);

void resident_close_engine(Resident *resident);

/* After a search that went well. Other stages may then take the memory, if they need it. */
void resident_rest(Resident *resident, bool engine_is_proven, Precision needed);

/* Gives up what is on the device. The second gives up the rest too. */
void resident_vacate(Resident *resident);
void resident_free(Resident *resident);

#endif
