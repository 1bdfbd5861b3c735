#ifndef PERIASTRON_SCREEN_CPU_CPU_ENGINE_H
#define PERIASTRON_SCREEN_CPU_CPU_ENGINE_H

#include "screen/cpu/transform.h"

/* An engine around one kind of transform. It is synchronous: `finish` is NULL. It can fail only for
 * lack of memory, and uses fewer threads where memory allows no more. */
Status cpu_engine_open(Engine **opened, TransformOpen *open_transform, const ScreenSeries *series,
                       Precision precision, const Caller *caller, Error *err);

/* For benchmarks: from now on a CPU engine adds each stage's CPU time to stage_s. The clock is the
 * whole process's, so the engine must have one thread. NULL turns this off. */
void cpu_engine_time_stages(Engine *engine, double stage_s[N_STAGES]);

#endif
