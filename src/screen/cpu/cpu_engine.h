#ifndef PERIASTRON_SCREEN_CPU_CPU_ENGINE_H
#define PERIASTRON_SCREEN_CPU_CPU_ENGINE_H

#include "base/caller.h"
#include "screen/engine.h"

/* The engine that takes every length. It is synchronous: `finish` is NULL. It can fail only for
 * lack of memory, and uses fewer threads where memory allows no more. */
Status cpu_engine_open(Engine **opened, const ScreenSeries *series, Precision precision,
                       const Caller *caller, Error *err);

#endif
