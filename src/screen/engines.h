#ifndef PERIASTRON_SCREEN_ENGINES_H
#define PERIASTRON_SCREEN_ENGINES_H

#include "opencl/session.h"
#include "screen/gpu/layout.h"

/* What an engine is asked to screen, and what it may use. */
typedef struct {
    const ScreenSeries *series;
    Precision precision;
    const Caller *caller;
    Session *session; /* Only engines on a device need the rest. */
    LayoutLimits limits;
    Layout layout; /* Their `applies` leaves its plan here, for their `open`. */
} EngineRequest;

typedef struct EngineKind EngineKind;
struct EngineKind {
    const char *name;       /* As a sentence in the log has it. */
    const Variant *variant; /* NULL for an engine on the CPU. */
    /* Does no work. If not, STATUS_DEVICE_MEMORY for lack of that and else STATUS_DEVICE. */
    Status (*applies)(const EngineKind *kind, EngineRequest *request, Error *why_not);
    Status (*open)(Engine **engine, const EngineRequest *request, Error *err);
};

/* The order in which they take over. Those on a device come first, and the last takes any series.
 */
extern const EngineKind engine_kinds[];
/* Where a failure of those before it leads. They are chosen only by tuning_choose(). */
extern const EngineKind *const portable_engine;

const EngineKind *engine_of_variant(const Variant *variant);

/* The first engine on the CPU that applies. It is synchronous, and fails only for lack of memory.
 */
Status engine_open_on_cpu(Engine **engine, const ScreenSeries *series, Precision precision,
                          const Caller *caller, Error *err);

#endif
