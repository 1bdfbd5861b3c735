#include "search/ladder.h"

#include "base/memory.h"
#include "cpu/cpu_engine.h"

#include <stdlib.h>

struct Ladder {
    const EngineOptions *options;
};

Status ladder_open(Ladder **ladder, const EngineOptions *options, Error *err)
{
    if (!(*ladder = allocate(1, sizeof **ladder, err)))
        return STATUS_NO_MEMORY;
    (*ladder)->options = options;
    return STATUS_OK;
}

void ladder_close(Ladder *ladder, bool is_done)
{
    (void)is_done;
    free(ladder);
}

bool ladder_may_use_device(Ladder *ladder)
{
    (void)ladder;
    return false;
}

Status ladder_open_engine(Ladder *ladder, Engine **engine, bool *is_on_device,
                          const ScreenSeries *series, Precision precision, Error *err)
{
    *is_on_device = false;
    return cpu_engine_open(engine, series, precision, ladder->options->n_threads, err);
}

Status ladder_step_down(Ladder *ladder, Status cause, Error *err)
{
    (void)ladder;
    (void)err;
    return cause;
}

void ladder_note_progress(Ladder *ladder)
{
    (void)ladder;
}
