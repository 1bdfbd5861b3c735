/* Makes a series with a slow pulsar in red noise, writes it as float32 for a peer, and searches it
 * on one thread, downsampling included. Prints the CPU seconds, and then the frequency and the
 * significance of each pulsar that is found. bench/part_slow.py runs it. */

#include "base/memory.h"
#include "base/parse.h"
#include "cli/command.h"
#include "os/clock.h"
#include "simulate/simulate.h"
#include "slow/slow_search.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

enum { SEED, N_SAMPLES, SAMPLE_TIME_S, KNEE_HZ, SPIN_HZ, DUTY, SNR, N_VALUES };

static double pulse_at(double turns, double duty)
{
    const double widths = (turns - rint(turns)) / duty;
    return fabs(widths) < 3 ? exp2(-4 * widths * widths) : 0;
}

/* A random walk's power goes as 1 / f^2. */
static void fill(const Series *series, const double *values)
{
    RandomState state;
    const gsl_rng random = simulation_random(&state, (uint32_t)values[SEED], 0);
    const double phase = gsl_rng_uniform(&random), duty = values[DUTY];
    const double mean = duty * sqrt(PI / log(16)), variance = mean / sqrt(2) - mean * mean;
    const double height = values[SNR] / sqrt(variance * series->n_samples);
    double walk = 0;
    for (uint32_t i = 0; i < series->n_samples; i++) {
        walk +=
            gsl_ran_gaussian_ziggurat(&random, 2 * PI * values[KNEE_HZ] * series->sample_time_s);
        series->samples[i] =
            (float)(gsl_ran_gaussian_ziggurat(&random, 1) + walk +
                    height * pulse_at(phase + i * series->sample_time_s * values[SPIN_HZ], duty));
    }
}

static Status search(Series series, Error *err)
{
    const double started_s = clock_process_cpu_s();
    slow_search_downsample(&series, 0);
    const double n_trials = slow_search_trials(series.n_samples, series.sample_time_s, INFINITY);
    SlowList list = {0};
    const Status status = slow_search(&list, &series, INFINITY, n_trials, NULL, &console, err);
    printf("%.6f\n", clock_process_cpu_s() - started_s);
    for (size_t i = 0; i < list.count; i++)
        printf("%.9f %.3f\n", list.pulsars[i].frequency_hz,
               list.pulsars[i].significance - log10(n_trials));
    free(list.pulsars);
    return status;
}

static Status write_samples(const char *path, const Series *series, Error *err)
{
    FILE *stream = fopen(path, "wb");
    if (!stream)
        return fail(err, STATUS_FILE, "%s: cannot open", path);
    const size_t count = fwrite(series->samples, sizeof(float), series->n_samples, stream);
    return fclose(stream) == 0 && count == series->n_samples
               ? STATUS_OK
               : fail(err, STATUS_FILE, "%s: cannot write", path);
}

static Status run(int argc, char **argv, Error *err)
{
    double values[N_VALUES];
    if (argc != 3 || !parse_colon_list(values, N_VALUES, argv[2]))
        return fail(err, STATUS_BAD_VALUE,
                    "usage: bench_slow FILE SEED:SAMPLES:SAMPLE_TIME_S:KNEE_HZ:SPIN_HZ:DUTY:SNR");
    TRY(console_open(err));
    const uint32_t n_samples = (uint32_t)values[N_SAMPLES];
    const Series series = {allocate_large(n_samples, sizeof(float), err), n_samples,
                           values[SAMPLE_TIME_S]};
    if (!series.samples)
        return STATUS_NO_MEMORY;
    fill(&series, values);
    Status status = write_samples(argv[1], &series, err);
    if (status == STATUS_OK)
        status = search(series, err);
    free_large(series.samples);
    return status;
}

int main(int argc, char **argv)
{
    Error err;
    return command_finish(run(argc, argv, &err), &err);
}
