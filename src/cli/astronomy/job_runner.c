#include "cli/astronomy/job_runner.h"

#include "os/process.h"
#include "survey/plan.h"

static void write_log(void *unused, PeriastronLogLevel level, const char *text)
{
    (void)unused;
    console.log.write(console.log.context, (LogLevel)level, text);
}

static int show_progress(void *unused, const char *stage, double fraction_done)
{
    (void)unused;
    return !console.progress.keep_going(console.progress.context, stage, fraction_done);
}

static Status take_flag(void *job, const FlagGroup *group, const Flag *flag, const char *text,
                        Error *err)
{
    (void)group;
    const bool is_set =
        periastron_set(job, flag->name, flag->kind == FLAG_SWITCH ? NULL : text) == PERIASTRON_OK;
    return is_set ? STATUS_OK : job_failure(job, err);
}

static void take_file(void *job, const char *path)
{
    periastron_add_file(job, path);
}

PeriastronJob *job_from_arguments(const Task *task, const char *output, int argc, char **argv)
{
    PeriastronJob *job;
    periastron_new(&job, task->name);
    periastron_on_log(job, write_log, NULL);
    periastron_on_progress(job, show_progress, NULL);
    if (output)
        periastron_set(job, "output", output);
    Error err;
    CommandLine line;
    Status status = flags_hand_over(&line, &(FlagTaker){job, take_flag, take_file}, task->syntax,
                                    argc, argv, &err);
    for (size_t i = 0; i < line.n_operands; i++)
        take_file(job, line.operands[i]);
    if (status == STATUS_OK)
        status = job_failure(job, &err);
    if (status == STATUS_OK && !line.wants_help)
        return job;
    if (status == STATUS_OK)
        flags_print_help(stdout, task->syntax);
    periastron_free(job);
    command_exit(command_finish(status, &err));
}

int job_run_and_print(PeriastronJob *job, const char *if_stopped)
{
    return job_print(job, periastron_run(job), if_stopped);
}

int job_print(PeriastronJob *job, PeriastronStatus status, const char *if_stopped)
{
    console_clear_bar();
    if (status == PERIASTRON_OK)
        fputs(periastron_text(job, "summary"), stdout);
    else if (status == PERIASTRON_CANCELLED)
        log_line(&console, LOG_INFO, "%s", if_stopped ? if_stopped : periastron_message(job));
    else
        log_line(&console, LOG_ERROR, "%s", periastron_message(job));
    if (periastron_text(job, "gaps")) {
        log_line(&console, LOG_ERROR, "%s", periastron_text(job, "gaps"));
        status = PERIASTRON_BAD_FILE;
    }
    periastron_free(job);
    return (int)status;
}

const char *job_prepare_survey(const PeriastronJob *job)
{
    const SurveyOptions *options = job->options;
    process_catch_interrupts();
    console_log_progress();
    if (options->memory_limit_mib == 0)
        heap_keep_freed();
    return options->overwrite ? "Stopped. Run the same command again to resume, without --overwrite"
                              : "Stopped. Run the same command again to resume";
}
