#ifndef PERIASTRON_SCREEN_GPU_TUNING_H
#define PERIASTRON_SCREEN_GPU_TUNING_H

#include "base/caller.h"
#include "opencl/session.h"
#include "screen/gpu/layout.h"

/* The fastest of our own variants for this series: from the cache, or else by a short timing of
 * each that the device can run. Where there is nothing to choose or nowhere to keep the choice,
 * and after any trouble, that is the portable one. */
const Variant *tuning_choose(Session *session, const ScreenSeries *series, Precision precision,
                             const LayoutLimits *limits, const Caller *caller);

#endif
