#include "os/clock.h"

#include <errno.h>

static double read_clock_s(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_monotonic_s(void)
{
    return read_clock_s(CLOCK_MONOTONIC);
}

double clock_unix_s(void)
{
    return read_clock_s(CLOCK_REALTIME);
}

double clock_process_cpu_s(void)
{
    return read_clock_s(CLOCK_PROCESS_CPUTIME_ID);
}

struct tm clock_calendar(time_t moment, bool is_local)
{
    struct tm parts = {0};
    (is_local ? localtime_r : gmtime_r)(&moment, &parts);
    return parts;
}

void clock_sleep_s(double duration_s)
{
    struct timespec left = {.tv_sec = (time_t)duration_s};
    left.tv_nsec = (long)((duration_s - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
