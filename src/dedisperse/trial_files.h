#ifndef PERIASTRON_DEDISPERSE_TRIAL_FILES_H
#define PERIASTRON_DEDISPERSE_TRIAL_FILES_H

#include "base/caller.h"
#include "base/claims.h"
#include "dedisperse/dedisperse.h"
#include "telescope/series_writer.h"

/* Where the series of a plan go: FOLDER/NAME_DM75.00.bin4 and so on. */
typedef struct {
    const char *folder, *name;
    SeriesFormat format;
    FileClaims *claims; /* Has the inputs, and gets these files. */
} TrialFiles;

/* The largest sample of all trials, before any packing. */
typedef struct {
    double dm, sigmas;
    uint64_t sample;
} BrightestSample;

/* Dedisperses into the folder, which is made if need be. Files get their names only once all are
 * whole, and a failure before that leaves none. Only a few are ever open at once.
 */
Status trial_files_write(BrightestSample *brightest, const TrialFiles *files, Reader *reader,
                         const DmPlan *plan, const BeamOptions *options, const Caller *caller,
                         Error *err);

#endif
