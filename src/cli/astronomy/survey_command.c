#include "cli/astronomy/job_runner.h"
#include "os/process.h"
#include "survey/plan.h"

static int run(int argc, char **argv)
{
    PeriastronJob *job = job_from_arguments(&survey_task, "", argc, argv);
    const SurveyOptions *options = job->options;
    process_catch_interrupts();
    console_log_progress();
    if (options->memory_limit_mib == 0)
        heap_keep_freed();
    return job_run_and_print(
        job, options->overwrite
                 ? "Stopped. Run the same command again to resume, without --overwrite"
                 : "Stopped. Run the same command again to resume");
}

const Command survey_command = {"survey", "Go from an observation to a report of folded candidates",
                                run, &survey_syntax};
