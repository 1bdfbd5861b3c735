#include "cli/astronomy/job_runner.h"

static int run(int argc, char **argv)
{
    PeriastronJob *job = job_from_arguments(&survey_task, "", argc, argv);
    return job_run_and_print(job, job_prepare_survey(job));
}

const Command survey_command = {"survey", "Go from an observation to a report of folded candidates",
                                run, &survey_syntax};
