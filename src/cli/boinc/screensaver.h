#ifndef PERIASTRON_CLI_BOINC_SCREENSAVER_H
#define PERIASTRON_CLI_BOINC_SCREENSAVER_H

#include "cli/boinc/boinc_shim.h"
#include "formats/result_file.h"
#include "search/search.h"

/* The XML document that Einstein@Home's screensaver reads from shared memory. */

#define SCREENSAVER_MEMORY_NAME "EinsteinRadio"
enum { SCREENSAVER_BYTES = 1024 };

typedef struct {
    ResultFacts facts;
    SearchProgress progress;
    double fraction_done; /* Of the whole task. */
    double cpu_time_s, unix_time_s;
    ClientStatus client;
} ScreensaverState;

/* Leaves `document` as it was if memory runs out. One thread at a time may call it. */
void screensaver_write(char document[SCREENSAVER_BYTES], const ScreensaverState *state);

#endif
