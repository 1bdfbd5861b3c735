#ifndef PERIASTRON_SCREEN_CPU_CPU_STAGES_H
#define PERIASTRON_SCREEN_CPU_CPU_STAGES_H

#include "screen/engine.h"

typedef enum { STAGE_RESAMPLE, STAGE_COLUMNS, STAGE_ROWS, STAGE_SUMS, N_STAGES } CpuStage;

/* For benchmarks: from now on a CPU engine adds each stage's CPU time to stage_s. The clock is the
 * whole process's, so the engine must have one thread. NULL turns this off. */
void cpu_engine_time_stages(Engine *engine, double stage_s[N_STAGES]);

#endif
