#include "os/clock.h"

#include <math.h>
#include <windows.h>

static double seconds_of(FILETIME time)
{
    return 1e-7 * (double)((ULONGLONG)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

double clock_monotonic_s(void)
{
    LARGE_INTEGER ticks, ticks_per_s;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&ticks_per_s);
    return (double)ticks.QuadPart / (double)ticks_per_s.QuadPart;
}

double clock_unix_s(void)
{
    static const double FROM_1601_TO_1970_S = 11644473600;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return seconds_of(now) - FROM_1601_TO_1970_S;
}

double clock_process_cpu_s(void)
{
    FILETIME start, end, kernel = {0}, user = {0};
    GetProcessTimes(GetCurrentProcess(), &start, &end, &kernel, &user);
    return seconds_of(kernel) + seconds_of(user);
}

/* Windows' own gmtime() refuses dates before 1970 and after 3000, which a header may hold. */
static struct tm calendar_in_utc(time_t moment)
{
    const ULONGLONG ticks = (ULONGLONG)(moment + 11644473600) * 10000000;
    SYSTEMTIME time;
    if (!FileTimeToSystemTime(&(FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)}, &time))
        return (struct tm){.tm_mday = 1};
    return (struct tm){.tm_year = time.wYear - 1900,
                       .tm_mon = time.wMonth - 1,
                       .tm_mday = time.wDay,
                       .tm_hour = time.wHour,
                       .tm_min = time.wMinute,
                       .tm_sec = time.wSecond};
}

struct tm clock_calendar(time_t moment, bool is_local)
{
    struct tm parts;
    return is_local && localtime_s(&parts, &moment) == 0 ? parts : calendar_in_utc(moment);
}

void clock_sleep_s(double duration_s)
{
    Sleep((DWORD)ceil(1000 * duration_s));
}
