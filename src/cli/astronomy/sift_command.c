#include "cli/astronomy/job_runner.h"

static int run(int argc, char **argv)
{
    PeriastronJob *job = job_from_arguments(&sift_task, NULL, argc, argv);
    periastron_on_progress(job, NULL, NULL);
    return job_run_and_print(job, NULL);
}

const Command sift_command = {"sift", "Merge many results into a ranked list of sources", run,
                              &sift_syntax};
