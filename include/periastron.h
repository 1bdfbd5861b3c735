/* Periastron: a search for radio pulsars. Build with `pkg-config --cflags --libs periastron`.
 *
 * All work is a job: make one for a task, give it settings and inputs, run it, and take its tables
 * and texts.
 *
 *     PeriastronJob *job;
 *     periastron_new(&job, "survey");
 *     periastron_set(job, "dm", "0:300");
 *     periastron_add_file(job, "beam.fil");
 *     if (periastron_run(job) == PERIASTRON_OK)
 *         fputs(periastron_text(job, "summary"), stdout);
 *     else
 *         fprintf(stderr, "%s\n", periastron_message(job));
 *     periastron_free(job);
 *
 * The tasks, and what each leaves. Nothing is written unless a setting such as "output" names it,
 * but for the cache of a device's compiled kernels.
 *
 *   "read"        One observation. Besides the flags for reading, it has "skip" and "samples":
 *                 how many spectra to pass over (0), and the most to give (all; 0 for the header).
 *       "header"      One row, with the keys of `periastron info --json`. A fact that is
 *                     not known has no column. samples, channels, bits, beam and the switches are
 *                     integers.
 *       "channels"    frequency_mhz, from the highest down. A series has one row.
 *       "spectra"     A row for each sample. values: a float for each of those channels.
 *   "dedisperse"  One observation with channels, as the command. Needs "dm".
 *       "series"      A row for each trial: dm, sample_time_s and, without "output" or "list",
 *                     samples: the whole series as floats.
 *       "header"      As above, of the observation.
 *   "survey"      One observation with channels, which needs "dm", or any number of series, as the
 *                 command. With "output" it writes the report, and resumes what the folder holds.
 *       "candidates"  The rows and columns of candidates.csv, best first. Not with "estimate"
 *                     or "share".
 *   "search"      The same without a folder, and so without the settings that are about files to
 *                 write. It finds what a survey finds, binaries included.
 *   "sift"        Files of results, or folders of them, as the command.
 *       "candidates"  The rows and columns of its CSV file.
 *   "fold"        One observation, as the command. Needs "frequency", "result" or "par".
 *       "fit"         One row: frequency_hz, dm, fold_snr and so on, named as in candidates.csv.
 *       "profile"     A row for each bin: phase in turns, and intensity in units of its noise.
 *       "times"       A row for each slice of time, the earliest first. intensity: a float a bin.
 *       "bands"       The same for each subband, the lowest first. A series has none.
 *       "figure"      A text: one <svg> element.
 *       "ephemeris"   A text: the .par file. Not with "par".
 *   "merge"       Folders of surveys, as the command. Needs "output".
 *       "candidates", "beams"  The rows and columns of candidates.csv and beams.csv.
 *       "gaps"        A text, only if a beam was left out. The run still succeeds, though the
 *                     command exits with 3.
 *   "beams"       Files or folders of many beams, as the command. Needs "output", and leaves what
 *                 "merge" does. With "list" it needs none, and leaves only:
 *       "list"        A row for each beam: name, source, beam, ra_deg, dec_deg, start_mjd, bytes,
 *                     error, and needs_beam, which is 1 if its survey needs the setting "beam".
 *       "files"       A row for each file of a beam: name, path. One passed over has no name.
 *
 * But for "read" and a list of beams, each also leaves the text "summary", which is what its
 * command prints. Later releases may add tasks, settings, tables, texts and columns, so find
 * columns by name. They may add to each enum too: any status but PERIASTRON_OK is a failure.
 *
 * Any number of jobs may run at once on different threads. One job is for one thread at a time,
 * except for periastron_cancel(). The library never prints, exits or handles a signal, and nothing
 * depends on the caller's locale or floating-point modes. Its first run turns off GSL's default
 * error handler, which would abort; a handler of the caller's stays, and must return. After
 * fork(), a child may use the library, but no OpenCL driver that its parent has used. */
#ifndef PERIASTRON_H
#define PERIASTRON_H

#include <stddef.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define PERIASTRON_API __attribute__((visibility("default")))
#else
#define PERIASTRON_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The values are the commands' exit codes. */
typedef enum {
    PERIASTRON_OK = 0,
    PERIASTRON_NO_MEMORY = 1,      /* On the host or the device. */
    PERIASTRON_UNKNOWN_FORMAT = 2, /* Of an input. */
    PERIASTRON_BAD_FILE = 3,       /* Damaged, in use, or not to be read or written. */
    PERIASTRON_BAD_VALUE = 4,      /* A setting, an argument, or a call out of turn. */
    PERIASTRON_FAILED = 5,         /* Anything else, such as a device with "no-fallback". */
    PERIASTRON_CANCELLED = 130
} PeriastronStatus;

typedef enum {
    PERIASTRON_DOUBLE = 0, /* NaN where a CSV file has an empty field. */
    PERIASTRON_INT64 = 1,
    PERIASTRON_TEXT = 2, /* const char *, never NULL. From a file, it may be any bytes. */
    PERIASTRON_FLOAT = 3,
    PERIASTRON_UINT8 = 4
} PeriastronType;

typedef enum {
    PERIASTRON_LOG_ERROR = 0,
    PERIASTRON_LOG_WARNING = 1,
    PERIASTRON_LOG_INFO = 2,
    PERIASTRON_LOG_DEBUG = 3
} PeriastronLogLevel;

typedef struct PeriastronJob PeriastronJob;
typedef struct PeriastronTable PeriastronTable;

/* Such as "1.0.0". */
PERIASTRON_API const char *periastron_version(void);

/* ---- Making a job ----
 *
 * Texts are copied. Once a call has failed, the job keeps that failure: later calls do nothing and
 * return it again, so it is enough to check periastron_run(). */

/* *job is to be freed even after a failure. It is NULL only if memory ran out, and every function
 * takes NULL as such a job. */
PERIASTRON_API PeriastronStatus periastron_new(PeriastronJob **job, const char *task);

/* Also ends the life of the job's tables and texts. */
PERIASTRON_API void periastron_free(PeriastronJob *job);

/* `name` is the whole name of one of the command's flags, without the dashes, and `value` is what
 * would follow it, or NULL for a switch. A job uses all cores unless "nthreads" is set. Every job
 * has the table "settings" from the start, with the texts name, value (empty for a switch) and
 * help. */
PERIASTRON_API PeriastronStatus periastron_set(PeriastronJob *job, const char *name,
                                               const char *value);

/* Adds an input, as naming it on the command line does. */
PERIASTRON_API PeriastronStatus periastron_add_file(PeriastronJob *job, const char *path);

/* Adds the caller's memory as an input, for any task but "sift", "beams" and "merge":
 * values[n_samples][n_channels], of PERIASTRON_FLOAT or PERIASTRON_UINT8. It is read in place like
 * a file, never changed, and must stay as it is until the run returns. channel_mhz, which is
 * copied, has each channel's centre, rising or falling. A series has one channel, and its
 * channel_mhz may be NULL. A value that is not finite counts as its channel's local mean, with a
 * warning. */
PERIASTRON_API PeriastronStatus periastron_add_samples(PeriastronJob *job, const void *values,
                                                       PeriastronType type, size_t n_samples,
                                                       size_t n_channels, const double *channel_mhz,
                                                       double sample_time_s);

/* Says what a header would of the samples that were added last. The keys are those of "header":
 * dm (of a series), source, telescope, start_mjd, ra_deg, dec_deg, and the switch barycentred. */
PERIASTRON_API PeriastronStatus periastron_describe_samples(PeriastronJob *job, const char *key,
                                                            const char *value);

/* ---- Running it ----
 *
 * A callback may call periastron_cancel(), but nothing else on its job. It runs in the "C" locale.
 * NULL removes one. */

/* Called on any of the job's threads, but never twice at once, nor after the run has returned. */
typedef void PeriastronLog(void *context, PeriastronLogLevel level, const char *text);
PERIASTRON_API void periastron_on_log(PeriastronJob *job, PeriastronLog *log, void *context);

/* Called often, on the thread that runs the job. `stage` is a constant such as "Searching", of
 * which fraction_done goes from 0 to 1. Any answer but 0 cancels the job. */
typedef int PeriastronProgress(void *context, const char *stage, double fraction_done);
PERIASTRON_API void periastron_on_progress(PeriastronJob *job, PeriastronProgress *progress,
                                           void *context);

/* Does the work, once. By its return the job has let go of its inputs, files and device. */
PERIASTRON_API PeriastronStatus periastron_run(PeriastronJob *job);

/* Makes the run end with PERIASTRON_CANCELLED at its next report of progress, or as it starts. Safe
 * from any thread and from a signal handler, until the job is freed. */
PERIASTRON_API void periastron_cancel(PeriastronJob *job);

/* The job's failure in one line, with the file, the place and the cause; or "". */
PERIASTRON_API const char *periastron_message(const PeriastronJob *job);

/* ---- Its results ----
 *
 * They belong to the job, and any number of threads may read them. */

/* Each is NULL unless a successful run has left one of that name. */
PERIASTRON_API const PeriastronTable *periastron_table(const PeriastronJob *job, const char *name);
PERIASTRON_API const char *periastron_text(const PeriastronJob *job, const char *name);

/* 0 for NULL. */
PERIASTRON_API size_t periastron_row_count(const PeriastronTable *table);

/* Counts from 0, and is NULL past the last column. */
PERIASTRON_API const char *periastron_column_name(const PeriastronTable *table, size_t index);

/* One array of rows times *width values of *type, row after row; or NULL if there is no such
 * column. The width is 1 but for floats. `type` and `width` may be NULL. */
PERIASTRON_API const void *periastron_column(const PeriastronTable *table, const char *name,
                                             PeriastronType *type, size_t *width);

#ifdef __cplusplus
}
#endif

#endif
