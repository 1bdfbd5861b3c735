#include "cli/astronomy/job_runner.h"
#include "os/process.h"

static int run(int argc, char **argv)
{
    PeriastronJob *job = job_from_arguments(&merge_task, "", argc, argv);
    process_catch_interrupts();
    return job_run_and_print(job, NULL);
}

const Command merge_command = {"merge", "Make one report of many beams' surveys", run,
                               &merge_syntax};
