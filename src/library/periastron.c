/* The functions of periastron.h. */
#include "base/memory.h"
#include "base/version.h"
#include "library/job.h"
#include "library/other_libraries.h"
#include "model/dispersion.h"
#include "telescope/reader.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)PERIASTRON_LOG_ERROR == LOG_ERROR && (int)PERIASTRON_LOG_WARNING == LOG_WARN &&
                   (int)PERIASTRON_LOG_INFO == LOG_INFO && (int)PERIASTRON_LOG_DEBUG == LOG_DEBUG,
               "the levels are the same");
_Static_assert((int)PERIASTRON_DOUBLE == COLUMN_REAL && (int)PERIASTRON_INT64 == COLUMN_INTEGER &&
                   (int)PERIASTRON_TEXT == COLUMN_TEXT && (int)PERIASTRON_FLOAT == COLUMN_FLOATS,
               "the types are the same");

static const Task *const tasks[] = {&read_task, &dedisperse_task, &search_task, &sift_task,
                                    &fold_task, &survey_task,     &beams_task,  &merge_task};

const char *periastron_version(void)
{
    return program_version;
}

/* ---- Entering and leaving ---- */

/* What the calling thread had chosen. The threads that we start begin with our own choice. */
typedef struct {
    PlainLocale locale;
    fenv_t arithmetic;
} Visit;

/* False if the job takes no more. */
static bool enter(Visit *visit, PeriastronJob *job)
{
    if (!job || job->status != STATUS_OK)
        return false;
    if (job->has_run) {
        job->status = fail(&job->err, STATUS_BAD_VALUE, "a job runs once; make a new one");
        return false;
    }
    visit->locale = plain_locale_begin();
    fegetenv(&visit->arithmetic);
    fesetenv(FE_DFL_ENV);
    return true;
}

static void leave(Visit *visit, PeriastronJob *job, Status status)
{
    job->status = status;
    fesetenv(&visit->arithmetic);
    plain_locale_end(&visit->locale);
}

static PeriastronStatus status_of(const PeriastronJob *job)
{
    return job ? (PeriastronStatus)status_exit_code(job->status) : PERIASTRON_NO_MEMORY;
}

const char *periastron_message(const PeriastronJob *job)
{
    return !job ? "out of memory" : job->status == STATUS_OK ? "" : job->err.text;
}

/* ---- Making a job ---- */

static void pass_on_log(void *context, LogLevel level, const char *text)
{
    PeriastronJob *job = context;
    mutex_lock(&job->log_lock);
    if (job->log)
        job->log(job->log_context, (PeriastronLogLevel)level, text);
    mutex_unlock(&job->log_lock);
}

static bool pass_on_progress(void *context, const char *stage, double fraction_done)
{
    PeriastronJob *job = context;
    if (!job->is_cancelled && job->progress &&
        job->progress(job->progress_context, stage, fraction_done) != 0)
        job->is_cancelled = true;
    return !job->is_cancelled;
}

static Status list_settings(Table *table, const FlagGroup *groups, Error *err)
{
    static const Column columns[] = {{TEXTS("name")}, {TEXTS("value")}, {TEXTS("help")}};
    size_t count = 0;
    for (const FlagGroup *group = groups; group->flags; group++)
        for (const Flag *flag = group->flags; flag->name; flag++)
            count++;
    TRY(table_make(table, columns, COUNT_OF(columns), count, err));
    for (const FlagGroup *group = groups; group->flags; group++) {
        for (const Flag *flag = group->flags; flag->name; flag++) {
            table_put_text(table, flag->name);
            table_put_text(table, flag->value_name ? flag->value_name : "");
            table_put_text(table, flag->help);
        }
    }
    return table_finish(table, err);
}

static Status begin(PeriastronJob *job, const char *task, Error *err)
{
    for (size_t i = 0; task && i < COUNT_OF(tasks); i++)
        if (strcmp(tasks[i]->name, task) == 0)
            job->task = tasks[i];
    if (!job->task)
        return fail(err, STATUS_BAD_VALUE, "there is no task '%s'", task ? task : "");
    job->caller = (Caller){.log = {pass_on_log, job}, .progress = {pass_on_progress, job}};
    TRY(caller_take_machine(&job->caller, err));
    if (!(job->options = job_own(job, allocate(1, job->task->options_bytes, err), err)))
        return STATUS_NO_MEMORY;
    if (job->task->set_defaults)
        job->task->set_defaults(job);
    const Status status =
        list_settings(job_add_table(job, "settings"), job->task->syntax->groups, err);
    job_drop_results(job, status == STATUS_OK);
    return status;
}

PeriastronStatus periastron_new(PeriastronJob **job, const char *task)
{
    if ((*job = malloc(sizeof **job)))
        **job = (PeriastronJob){.log_lock = MUTEX_INITIALIZER};
    Visit visit;
    if (enter(&visit, *job))
        leave(&visit, *job, begin(*job, task, &(*job)->err));
    return status_of(*job);
}

void periastron_free(PeriastronJob *job)
{
    if (!job)
        return;
    job_drop_results(job, 0);
    claims_release(&job->claims);
    for (size_t i = 0; i < job->n_owned; i++)
        free(job->owned[i]);
    free(job->owned);
    free(job->paths);
    free(job->lent);
    free(job);
}

/* `owner` is for the message. */
static Status store(PeriastronJob *job, void *options, const FlagGroup *groups, const char *owner,
                    const char *name, const char *value, Error *err)
{
    const FlagGroup *group;
    const Flag *flag = name ? flag_find(&group, groups, name) : NULL;
    if (!flag)
        return fail(err, STATUS_BAD_VALUE, "%s has no setting '%s'", owner, name ? name : "");
    if ((flag->kind == FLAG_SWITCH) != !value)
        return fail(err, STATUS_BAD_VALUE, "--%s %s", name,
                    value ? "is a switch, and takes no value" : "needs a value");
    const char *copy = job_copy_text(job, value ? value : "", err);
    return copy ? flag_store(options, &job->caller, group, flag, copy, err) : STATUS_NO_MEMORY;
}

PeriastronStatus periastron_set(PeriastronJob *job, const char *name, const char *value)
{
    Visit visit;
    if (enter(&visit, job))
        leave(&visit, job,
              store(job, job->options, job->task->syntax->groups, job->task->name, name, value,
                    &job->err));
    return status_of(job);
}

static Status add_file(PeriastronJob *job, const char *path, Error *err)
{
    if (!path)
        return fail(err, STATUS_BAD_VALUE, "a file needs a name");
    TRY(job_add_path(job, job_copy_text(job, path, err), err));
    return job->task->note_input ? job->task->note_input(job, err) : STATUS_OK;
}

PeriastronStatus periastron_add_file(PeriastronJob *job, const char *path)
{
    Visit visit;
    if (enter(&visit, job))
        leave(&visit, job, add_file(job, path, &job->err));
    return status_of(job);
}

static Status check_samples(const LentSamples *lent, PeriastronType type, Error *err)
{
    if (type != PERIASTRON_FLOAT && type != PERIASTRON_UINT8)
        return fail(err, STATUS_BAD_VALUE, "%s: samples must be floats or unsigned bytes",
                    lent->name);
    if (lent->n_channels < 1 || lent->n_channels > MAX_CHANNELS)
        return fail(err, STATUS_BAD_VALUE, "%s: has %zu channels; 1 to %d can be read", lent->name,
                    lent->n_channels, MAX_CHANNELS);
    if (!lent->values || lent->n_samples == 0)
        return fail(err, STATUS_BAD_VALUE, "%s: has no samples", lent->name);
    if (lent->n_samples > PTRDIFF_MAX / sizeof(float) / lent->n_channels)
        return fail(err, STATUS_BAD_VALUE, "%s: no memory holds %zu samples", lent->name,
                    lent->n_samples);
    if (lent->n_channels > 1 && !lent->channel_mhz)
        return fail(err, STATUS_BAD_VALUE, "%s: has %zu channels, so it needs their frequencies",
                    lent->name, lent->n_channels);
    return STATUS_OK;
}

static Status add_samples(PeriastronJob *job, LentSamples samples, PeriastronType type, Error *err)
{
    if (job->task->takes_only_files)
        return fail(err, STATUS_BAD_VALUE, "%s takes only files", job->task->name);
    samples.name = job_own(job, format_text(err, "<array %zu>", job->n_lent + 1), err);
    TRY(job_add_path(job, samples.name, err));
    TRY(check_samples(&samples, type, err));
    if (samples.channel_mhz) {
        double *copy = job_own(job, allocate(samples.n_channels, sizeof *copy, err), err);
        if (!copy)
            return STATUS_NO_MEMORY;
        samples.channel_mhz = memcpy(copy, samples.channel_mhz, samples.n_channels * sizeof *copy);
    }
    LentSamples *lent =
        grow_array(job->lent, &job->lent_capacity, job->n_lent + 1, sizeof *lent, err);
    if (!lent)
        return STATUS_NO_MEMORY;
    job->lent = lent;
    lent[job->n_lent++] = samples;
    /* A reader judges the sample time and the frequencies, as it does a file's. */
    ReaderOptions reading = {0};
    job_lend_samples(job, &reading);
    Reader *reader;
    const Caller quiet = caller_default();
    const Status status = reader_open(&reader, &samples.name, 1, &reading, &quiet, err);
    reader_close(reader);
    return status == STATUS_FILE ? STATUS_BAD_VALUE : status;
}

PeriastronStatus periastron_add_samples(PeriastronJob *job, const void *values, PeriastronType type,
                                        size_t n_samples, size_t n_channels,
                                        const double *channel_mhz, double sample_time_s)
{
    const LentSamples samples = {NULL,       values,      type == PERIASTRON_UINT8,      n_samples,
                                 n_channels, channel_mhz, .sample_time_s = sample_time_s};
    Visit visit;
    if (enter(&visit, job))
        leave(&visit, job, add_samples(job, samples, type, &job->err));
    return status_of(job);
}

static const Flag header_keys[] = {{"dm", REAL_AT(LentSamples, dm, 0, MAX_DM)},
                                   {"source", TEXT_AT(LentSamples, source)},
                                   {"telescope", TEXT_AT(LentSamples, telescope)},
                                   {"start_mjd", REAL_AT(LentSamples, start_mjd, 0, 1e6)},
                                   {"ra_deg", REAL_AT(LentSamples, ra_deg, 0, 360)},
                                   {"dec_deg", REAL_AT(LentSamples, dec_deg, -90, 90)},
                                   {"barycentred", SWITCH_AT(LentSamples, barycentred)},
                                   {0}};

static Status describe_samples(PeriastronJob *job, const char *key, const char *value, Error *err)
{
    static const FlagGroup groups[] = {{.flags = header_keys}, {0}};
    if (job->n_lent == 0)
        return fail(err, STATUS_BAD_VALUE, "add samples before describing them");
    LentSamples *lent = &job->lent[job->n_lent - 1];
    TRY(store(job, lent, groups, lent->name, key, value, err));
    if (lent->dm > 0 && lent->n_channels > 1)
        return fail(err, STATUS_BAD_VALUE, "%s: has channels, and only a series has a DM",
                    lent->name);
    return STATUS_OK;
}

PeriastronStatus periastron_describe_samples(PeriastronJob *job, const char *key, const char *value)
{
    Visit visit;
    if (enter(&visit, job))
        leave(&visit, job, describe_samples(job, key, value, &job->err));
    return status_of(job);
}

/* ---- Running it ---- */

void periastron_on_log(PeriastronJob *job, PeriastronLog *log, void *context)
{
    if (!job)
        return;
    job->log = log;
    job->log_context = context;
}

void periastron_on_progress(PeriastronJob *job, PeriastronProgress *progress, void *context)
{
    if (!job)
        return;
    job->progress = progress;
    job->progress_context = context;
}

static Status run(PeriastronJob *job, Error *err)
{
    job->has_run = true;
    if (job->is_cancelled)
        return fail(err, STATUS_STOPPED, "stopped before it began");
    other_libraries_prepare();
    const Status status = job->task->run(job, err);
    claims_release(&job->claims);
    if (status != STATUS_OK)
        job_drop_results(job, 1);
    return status;
}

PeriastronStatus periastron_run(PeriastronJob *job)
{
    Visit visit;
    if (enter(&visit, job))
        leave(&visit, job, run(job, &job->err));
    return status_of(job);
}

void periastron_cancel(PeriastronJob *job)
{
    if (job)
        job->is_cancelled = true;
}

/* ---- Its results ---- */

static const JobResult *find_result(const PeriastronJob *job, const char *name)
{
    for (size_t i = 0; job && name && i < job->n_results; i++)
        if (strcmp(job->results[i].name, name) == 0)
            return &job->results[i];
    return NULL;
}

const PeriastronTable *periastron_table(const PeriastronJob *job, const char *name)
{
    const JobResult *result = find_result(job, name);
    return result && !result->text ? &result->table : NULL;
}

const char *periastron_text(const PeriastronJob *job, const char *name)
{
    const JobResult *result = find_result(job, name);
    return result ? result->text : NULL;
}

size_t periastron_row_count(const PeriastronTable *table)
{
    return table ? table->n_rows : 0;
}

const char *periastron_column_name(const PeriastronTable *table, size_t index)
{
    return table && index < table->n_columns ? table->columns[index].name : NULL;
}

const void *periastron_column(const PeriastronTable *table, const char *name, PeriastronType *type,
                              size_t *width)
{
    for (size_t c = 0; table && name && c < table->n_columns; c++) {
        const Column *column = &table->columns[c];
        if (strcmp(column->name, name) != 0)
            continue;
        if (type)
            *type = (PeriastronType)column->type;
        if (width)
            *width = column->type == COLUMN_FLOATS ? column->width : 1;
        return table->arrays[c];
    }
    return NULL;
}
