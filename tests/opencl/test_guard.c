#include "check.h"
#include "opencl/guard.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>

static void hog(void *is_over)
{
    while (!*(atomic_bool *)is_over)
        continue;
}

static Status dawdle(void *argument, Error *err)
{
    (void)err;
    clock_sleep_s(*(const double *)argument);
    return STATUS_OK;
}

TEST(a_late_answer_on_a_busy_host_is_no_hang)
{
    static char deadline[] = "PERIASTRON_DEVICE_DEADLINE=0.1";
    CHECK(putenv(deadline) == 0);
    Guard *guard;
    CHECK_OK(guard_open(&guard, &test_error));
    const size_t n_hogs = 16 * (size_t)thread_count_available();
    Thread *hogs = test_memory(n_hogs, sizeof *hogs);
    atomic_bool is_over = false;
    for (size_t h = 0; h < n_hogs; h++)
        CHECK(thread_start(&hogs[h], hog, &is_over));
    const Status status = guard_run(guard, dawdle, &(double){0.8}, DEADLINE_WORK, &test_error);
    is_over = true;
    for (size_t h = 0; h < n_hogs; h++)
        thread_join(&hogs[h]);
    CHECK_OK(status);
    CHECK(guard_close(guard, dawdle, &(double){0}));
}
