#include "cli/astronomy/job_runner.h"
#include "os/process.h"

static int run(int argc, char **argv)
{
    PeriastronJob *job = job_from_arguments(&dedisperse_task, "", argc, argv);
    process_catch_interrupts();
    return job_run_and_print(job, NULL);
}

const Command dedisperse_command = {"dedisperse", "Turn telescope data into a series for each DM",
                                    run, &dedisperse_syntax};
