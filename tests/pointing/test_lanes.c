#include "check.h"
#include "os/clock.h"
#include "pointing/lanes.h"

#include <stdatomic.h>
#include <string.h>

/* Beams 0 and 2 fail together. Then 3 and 4 begin, 1 succeeds, and 3 and 4 fail together. */
static const struct {
    unsigned ends_after_n_tries; /* Of all beams, the CPU's too. */
    bool fails;
} script[] = {{3, true}, {7, false}, {3, true}, {8, true}, {8, true}, {10, false}};
static BeamFiles beams[COUNT_OF(script)];
static atomic_uint n_tries;

static Status follow_script(const BeamFiles *beam, const SurveyOptions *options,
                            const Caller *caller, Error *err)
{
    (void)caller;
    n_tries++;
    if (options->engine.engine == ENGINE_CPU)
        return STATUS_OK;
    while (n_tries < script[beam - beams].ends_after_n_tries)
        clock_sleep_s(1e-3);
    return script[beam - beams].fails ? fail(err, STATUS_DEVICE, "as planned") : STATUS_OK;
}

static void note_retirement(void *is_retired, LogLevel level, const char *text)
{
    (void)level;
    *(bool *)is_retired |= strstr(text, "gets no more beams") != NULL;
}

TEST(beams_that_fail_together_count_once_though_a_success_came_between)
{
    bool is_retired = false;
    test_caller.log = (Log){note_retirement, &is_retired};
    const Seating seating = {{{.n_seats = 3}}, .n_devices = 1, .n_cpu_seats = 3, .n_lanes = 3};
    const BeamList list = {beams, .count = COUNT_OF(beams)};
    const LanesJob job = {&list, &seating, &(SurveyOptions){0}, follow_script};
    BeamOutcome outcomes[COUNT_OF(beams)];
    CHECK_OK(lanes_run(outcomes, &job, &test_caller, &test_error));
    CHECK(!is_retired && n_tries == 10);
    for (size_t i = 0; i < COUNT_OF(beams); i++)
        CHECK(outcomes[i].status == STATUS_OK);
}
