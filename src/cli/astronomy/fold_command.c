#include "cli/astronomy/job_runner.h"

static int run(int argc, char **argv)
{
    return job_run_and_print(job_from_arguments(&fold_task, "", argc, argv), NULL);
}

const Command fold_command = {"fold", "Fold a candidate, plot it and write its ephemeris", run,
                              &fold_syntax};
