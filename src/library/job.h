#ifndef PERIASTRON_LIBRARY_JOB_H
#define PERIASTRON_LIBRARY_JOB_H

#include "base/claims.h"
#include "flags/engine_flags.h"
#include "formats/table.h"
#include "os/thread.h"
#include "telescope/lent_samples.h"

#include <periastron.h>
#include <stdatomic.h>

/* What lies behind periastron.h, for the tasks. */

typedef struct {
    const char *name;
    const Syntax *syntax;
    size_t options_bytes;
    void (*set_defaults)(PeriastronJob *job); /* In options that are zeroed. May be NULL. */
    /* Leaves its results in the job, and holds nothing else when it returns. */
    Status (*run)(PeriastronJob *job, Error *err);
    /* For a task whose flags describe the files that follow them: called as each is added. */
    Status (*note_input)(PeriastronJob *job, Error *err);
    bool takes_only_files;
} Task;

extern const Task read_task, dedisperse_task, search_task, sift_task, fold_task, survey_task;
extern const Syntax dedisperse_syntax, sift_syntax, fold_syntax, survey_syntax;
extern const Task beams_task, merge_task;
extern const Syntax beams_syntax, merge_syntax;

enum { MAX_JOB_RESULTS = 12 };

/* A table, or else a text. */
typedef struct {
    const char *name;
    Table table;
    char *text;
} JobResult;

struct PeriastronJob {
    const Task *task;
    void *options; /* What the task's flags fill. */
    Caller caller;
    FileClaims claims;
    char cache_folder[CACHE_FOLDER_BYTES];

    const char **paths; /* The inputs in their order, those in memory too. */
    size_t n_paths, paths_capacity;
    LentSamples *lent;
    size_t n_lent, lent_capacity;
    void **owned; /* Freed with the job. */
    size_t n_owned, owned_capacity;

    PeriastronLog *log;
    PeriastronProgress *progress;
    void *log_context, *progress_context;
    Mutex log_lock;
    atomic_bool is_cancelled;

    bool has_run;
    Status status;
    Error err;
    JobResult results[MAX_JOB_RESULTS]; /* The first is the table of settings. */
    size_t n_results;
};

/* Makes the job the owner of `memory`, which it returns. NULL, if memory runs out now or did in
 * making it, is STATUS_NO_MEMORY to the caller. */
void *job_own(PeriastronJob *job, void *memory, Error *err);
const char *job_copy_text(PeriastronJob *job, const char *text, Error *err);

/* Takes a text that lasts as long as the job, or NULL as above. */
Status job_add_path(PeriastronJob *job, const char *path, Error *err);

/* Lets a reader with these options find the inputs that are in memory. */
void job_lend_samples(const PeriastronJob *job, ReaderOptions *reading);

/* Names are literals. The table is zeroed, for the task to make. */
Table *job_add_table(PeriastronJob *job, const char *name);
Status job_add_text(PeriastronJob *job, const char *name,
                    Status (*write)(FILE *stream, const void *subject, Error *err),
                    const void *subject, Error *err);

/* Frees all but the first n_kept. */
void job_drop_results(PeriastronJob *job, size_t n_kept);

/* The failure that the job keeps, or STATUS_OK. Accepts NULL, as the public functions do. */
Status job_failure(const PeriastronJob *job, Error *err);

#endif
