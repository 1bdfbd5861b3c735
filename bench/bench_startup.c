/* Times the double-precision parts of a task on a production-size work unit, which it writes to the
 * path it is given, and checks them. Prints one "name<tab>value" line a figure; times in seconds.
 */
#include "yardstick.h"

#include "base/memory.h"
#include "base/vectors.h"
#include "exact/grid_flatten.h"
#include "exact/powers.h"
#include "exact/runs.h"
#include "exact/whiten.h"
#include "formats/workunit.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/thread.h"
#include "with_threads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <zlib.h>

enum { N_SAMPLES = 1 << 22, N_REPEATS = 5, N_FINALISTS = 20, MOST_BINS = 48 };
static const double ORBIT[] = {735.66, 0.1224, 0.68};

typedef struct {
    const char *path;
    SearchSettings settings;
    Geometry geometry;
    ZapList zaps;
    double *whitened;
} Bench;

static void report(const char *name, double value)
{
    printf("%s\t%.6g\n", name, value);
}

/* Keeps the least time since *mark_s, and moves the mark. */
static void lap(double *best_s, double *mark_s, double (*clock_s)(void))
{
    const double now_s = clock_s();
    *best_s = fmin(*best_s, now_s - *mark_s);
    *mark_s = now_s;
}

static Status gzip_in_place(const char *path, Error *err)
{
    Bytes plain;
    TRY(file_read_all(&plain, path, MAX_SAMPLES, err));
    gzFile file = gzopen(path, "wb1R");
    const bool is_written = file && gzfwrite(plain.data, plain.size, 1, file) == 1;
    const bool is_closed = gzclose(file) == Z_OK;
    free(plain.data);
    return is_written && is_closed ? STATUS_OK : fail(err, STATUS_FILE, "%s: cannot gzip", path);
}

/* Noise on a wandering baseline, like real data. */
static Status write_workunit(Bench *bench, Error *err)
{
    const WorkunitHeader header = {.sample_time_us = 65.476, .scale = 1.7, .n_samples = N_SAMPLES};
    TRY(geometry_init(&bench->geometry, &bench->settings, N_SAMPLES, 65.476e-6, err));
    int8_t *values = allocate_large(N_SAMPLES, 1, err);
    if (!values)
        return STATUS_NO_MEMORY;
    uint64_t state = 1;
    double baseline = 0;
    for (size_t i = 0; i < N_SAMPLES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const int noise = __builtin_popcountll(state >> 52) - 6;
        baseline = 0.9999 * baseline + 0.01 * ((double)(state >> 40 & 255) - 127.5) / 128;
        values[i] = (int8_t)fmax(0, fmin(15, 8 + noise + baseline));
    }
    const Status status = workunit_write(bench->path, &header, values, err);
    free_large(values);
    return status == STATUS_OK ? gzip_in_place(bench->path, err) : status;
}

static Status read_series(const Bench *bench, Series *series, Error *err)
{
    WorkunitHeader header;
    return workunit_read(&header, series, bench->path, &console, err);
}

static Status time_whitening(Bench *bench, unsigned n_threads, bool alone, Error *err)
{
    double (*const clock_s)(void) = alone ? clock_process_cpu_s : clock_monotonic_s;
    double read_s = INFINITY, whiten_s = INFINITY;
    for (int repeat = 0; repeat < N_REPEATS; repeat++) {
        free_large(bench->whitened);
        bench->whitened = NULL;
        double mark_s = clock_s();
        Series series;
        TRY(read_series(bench, &series, err));
        lap(&read_s, &mark_s, clock_s);
        TRY(whiten_series(&bench->whitened, &series, &bench->geometry, &bench->settings,
                          &bench->zaps, with_threads(n_threads), err));
        lap(&whiten_s, &mark_s, clock_s);
    }
    if (alone)
        report("read", read_s);
    report(alone ? "whiten" : "whiten_all_threads", whiten_s);
    return STATUS_OK;
}

enum { PLAN, FORWARD, FLATTEN, FLATTEN_WIDEST, INVERSE, N_STAGES };

static Status run_stages(Grid *grid, const Bench *bench, const float *samples, double *best_s,
                         Error *err)
{
    const uint32_t length = bench->geometry.padded_length;
    double mark_s = clock_process_cpu_s(), energy, *whitened;
    TRY(grid_init(grid, N_SAMPLES, length, grid_best_passes(length, console.vectors),
                  with_threads(1), err));
    lap(&best_s[PLAN], &mark_s, clock_process_cpu_s);
    TRY(grid_forward(grid, (GridInput){.floats = samples}, &energy, err));
    lap(&best_s[FORWARD], &mark_s, clock_process_cpu_s);
    TRY(grid_flatten(grid, bench->settings.box, 0, err));
    lap(&best_s[FLATTEN], &mark_s, clock_process_cpu_s);
    TRY(grid_flatten(grid, 250000, 0, err));
    lap(&best_s[FLATTEN_WIDEST], &mark_s, clock_process_cpu_s);
    TRY(grid_inverse(grid, 1, &whitened, err));
    lap(&best_s[INVERSE], &mark_s, clock_process_cpu_s);
    free_large(whitened);
    return STATUS_OK;
}

static Status time_stages(const Bench *bench, Error *err)
{
    static const char *const names[N_STAGES] = {"plan", "forward", "flatten", "flatten_widest",
                                                "inverse"};
    double best_s[N_STAGES] = {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY};
    Series series = {0};
    Status status = read_series(bench, &series, err);
    for (int repeat = 0; repeat < N_REPEATS && status == STATUS_OK; repeat++) {
        Grid grid;
        status = run_stages(&grid, bench, series.samples, best_s, err);
        grid_free(&grid);
    }
    free_large(series.samples);
    for (int stage = 0; stage < N_STAGES; stage++)
        report(names[stage], best_s[stage]);
    return status;
}

/* Whitens again with plain code, and compares. */
static Status measure_spread(const Bench *bench, Error *err)
{
    Series series;
    TRY(read_series(bench, &series, err));
    const VectorLevel level = console.vectors;
    console.vectors = VECTORS_PLAIN;
    double *plain, energy = 0, error = 0;
    TRY(whiten_series(&plain, &series, &bench->geometry, &bench->settings, &bench->zaps,
                      with_threads(1), err));
    console.vectors = level;
    for (size_t i = 0; i < N_SAMPLES; i++) {
        energy += plain[i] * plain[i];
        error += (plain[i] - bench->whitened[i]) * (plain[i] - bench->whitened[i]);
    }
    free_large(plain);
    report("whitened_mean_power", energy / bench->geometry.padded_length);
    report("whitened_spread", sqrt(error / energy));
    return STATUS_OK;
}

static Status time_runs(const Resampler *resampler, Error *err)
{
    double best_s = INFINITY, mark_s = clock_process_cpu_s();
    for (int repeat = 0; repeat < N_FINALISTS; repeat++) {
        RunIterator runs = runs_begin(resampler, 0, N_SAMPLES);
        uint32_t n_covered = 0;
        for (Run run; runs_next(&runs, &run);)
            n_covered += run.count;
        if (n_covered != resampler->n_valid)
            return fail(err, STATUS_OTHER, "the runs do not cover the series");
        lap(&best_s, &mark_s, clock_process_cpu_s);
    }
    report("runs", best_s);
    return STATUS_OK;
}

static Status time_finalists(const Bench *bench, Error *err)
{
    const Template orbit = template_make(DELAY_CIRCULAR, ORBIT);
    const Resampler resampler = resampler_make(&orbit, &bench->geometry);
    TRY(time_runs(&resampler, err));
    uint32_t bins[MOST_BINS];
    double powers[MOST_BINS], *spectrum, error = 0;
    for (uint32_t b = 0; b < MOST_BINS; b++)
        bins[b] = 100003 * (b + 1);
    for (size_t n_bins = 16; n_bins <= MOST_BINS; n_bins += 32) {
        double best_s = INFINITY, mark_s = clock_process_cpu_s();
        for (int repeat = 0; repeat < N_FINALISTS; repeat++) {
            TRY(exact_bin_powers(powers, bins, n_bins, bench->whitened, &resampler,
                                 &bench->geometry, &console, err));
            lap(&best_s, &mark_s, clock_process_cpu_s);
        }
        report(n_bins == 16 ? "bins_16" : "bins_48", best_s);
    }
    const double start_s = clock_process_cpu_s();
    TRY(exact_spectrum(&spectrum, bench->whitened, &resampler, &bench->geometry, &console, err));
    report("spectrum", clock_process_cpu_s() - start_s);
    for (size_t b = 0; b < MOST_BINS; b++)
        error = fmax(error, fabs(sqrt(powers[b]) - sqrt(spectrum[bins[b]])));
    free_large(spectrum);
    report("bins_spread", error);
    return STATUS_OK;
}

static Status run(Bench *bench, Error *err)
{
    TRY(console_open(err));
    console.n_threads = 1;
    TRY(write_workunit(bench, err));
    TRY(time_whitening(bench, 1, true, err));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    report("peak_mib", (double)usage.ru_maxrss / 1024);
    report("threads", thread_count_available());
    TRY(time_whitening(bench, thread_count_available(), false, err));
    TRY(time_stages(bench, err));
    TRY(time_finalists(bench, err));
    TRY(measure_spread(bench, err));
    double yardstick_s;
    TRY(cpu_yardstick(&yardstick_s, bench->geometry.padded_length, err));
    report("yardstick", yardstick_s);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: bench_startup NEW_FILE.bin4\n");
        return EXIT_FAILURE;
    }
    ZapRange hum[] = {{59.5, 60.5}, {119, 121}, {179, 181}};
    Bench bench = {
        .path = argv[1],
        .settings = {.f0_hz = 400, .padding = 3, .box = 1000, .noise = NOISE_RUNNING_MEDIAN},
        .zaps = {hum, COUNT_OF(hum)},
    };
    Error err;
    const Status status = run(&bench, &err);
    free_large(bench.whitened);
    if (status != STATUS_OK)
        fprintf(stderr, "bench_startup: %s\n", err.text);
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
