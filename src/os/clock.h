#ifndef PERIASTRON_OS_CLOCK_H
#define PERIASTRON_OS_CLOCK_H

#include <stdbool.h>
#include <time.h>

double clock_monotonic_s(void);
double clock_unix_s(void);
double clock_process_cpu_s(void);                       /* Summed over all threads. */
struct tm clock_calendar(time_t moment, bool is_local); /* Or else in UTC. */

/* Sleeps the whole time, even when signals arrive. */
void clock_sleep_s(double duration_s);

#endif
