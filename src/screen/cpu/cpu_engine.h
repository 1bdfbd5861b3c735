#ifndef PERIASTRON_SCREEN_CPU_CPU_ENGINE_H
#define PERIASTRON_SCREEN_CPU_CPU_ENGINE_H

#include "screen/cpu/transform.h"

/* An engine around one kind of transform. It is synchronous: `finish` is NULL. It can fail only for
 * lack of memory, and uses fewer threads where memory allows no more. */
Status cpu_engine_open(Engine **opened, TransformOpen *open_transform, const ScreenSeries *series,
                       Precision precision, const Caller *caller, Error *err);

#endif
