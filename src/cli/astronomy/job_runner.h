#ifndef PERIASTRON_CLI_ASTRONOMY_JOB_RUNNER_H
#define PERIASTRON_CLI_ASTRONOMY_JOB_RUNNER_H

#include "cli/command.h"
#include "library/job.h"

/* A command as a client of periastron.h. */

/* A job that reports to the console, with the command line's flags and files. --help or a bad flag
 * ends the program. `output` is that flag's default, or NULL: "" makes the flag a must. */
PeriastronJob *job_from_arguments(const Task *task, const char *output, int argc, char **argv);

/* Prints its summary or logs its failure, frees it, and returns the exit code. `if_stopped` is the
 * message after Ctrl-C, or NULL for the job's own. */
int job_run_and_print(PeriastronJob *job, const char *if_stopped);
/* The same for a job that has run. A report that lacks some beams is exit code 3. */
int job_print(PeriastronJob *job, PeriastronStatus status, const char *if_stopped);

/* For a job of `survey` or `beams`, before it runs: readies the process and the console, and
 * returns the message for after Ctrl-C. */
const char *job_prepare_survey(const PeriastronJob *job);

#endif
