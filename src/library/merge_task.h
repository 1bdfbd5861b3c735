#ifndef PERIASTRON_LIBRARY_MERGE_TASK_H
#define PERIASTRON_LIBRARY_MERGE_TASK_H

#include "library/job.h"
#include "pointing/merge.h"

/* Writes the report into `folder`, which is open, and leaves the job its tables and texts. */
Status job_report_merge(PeriastronJob *job, const Merge *merge, const char *folder, Error *err);

#endif
