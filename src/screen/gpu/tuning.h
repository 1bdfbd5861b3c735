#ifndef PERIASTRON_SCREEN_GPU_TUNING_H
#define PERIASTRON_SCREEN_GPU_TUNING_H

#include "screen/engines.h"

/* The fastest of the device's contenders: from the cache, or else by a short timing of
 * each that applies. Where there is nothing to choose or nowhere to keep the choice, and after any
 * trouble, that is its usual variant. */
const EngineKind *tuning_choose(const EngineRequest *request);

#endif
