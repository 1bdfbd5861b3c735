#ifndef PERIASTRON_DEDISPERSE_TRIAL_FILES_H
#define PERIASTRON_DEDISPERSE_TRIAL_FILES_H

#include "base/caller.h"
#include "dedisperse/dedisperse.h"
#include "telescope/series_writer.h"

/* Where the series of a plan go: FOLDER/NAME_DM75.00.bin4 and so on. */
typedef struct {
    const char *folder, *name;
    SeriesFormat format;
} TrialFiles;

/* The largest sample of all trials, before any packing. */
typedef struct {
    double dm, sigmas;
    uint64_t sample;
} BrightestSample;

/* The file that holds a trial's samples. Released with free(); NULL if memory runs out. */
char *trial_file_path(const TrialFiles *files, const DmPlan *plan, size_t trial, Error *err);

/* Dedisperses into the folder, which is made if need be. Files get their names only once all are
 * whole, and a failure before that leaves none. Only a few are ever open at once.
 * `brightest` may be NULL. */
Status trial_files_write(const TrialFiles *files, Cleaner *cleaner, const DmPlan *plan,
                         BrightestSample *brightest, const Caller *caller, Error *err);

#endif
