#ifndef PERIASTRON_POINTING_POINTING_H
#define PERIASTRON_POINTING_POINTING_H

#include "pointing/merge_report.h"
#include "pointing/seats.h"

/* From a folder of beams to one report. See docs/beams.md. */

/* Checks what holds for all beams, and opens the options' folder as merge_folder_open() does. */
Status pointing_open(MergeFolder *folder, const BeamList *list, const SurveyOptions *options,
                     Error *err);

/* Gives each beam an ordinary survey's folder within that one, keeping those that an earlier run
 * has finished, and merges them. A beam that fails is among the merge's gaps, and is no failure
 * unless all do. The merge is to be freed even after a failure. */
Status pointing_run(Merge *merge, const BeamList *list, const SurveyOptions *options,
                    const DeviceChoice *devices, const Caller *caller, Error *err);

#endif
