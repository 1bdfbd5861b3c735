/* Times the CPU engine on one size of series, beside the yardstick. part_cpu.py makes the tables.
 *
 *     bench_cpu LOG2_SAMPLES PADDING SECONDS VARIANT...
 *
 * A variant is VECTORS:THREADS or VECTORS:THREADS:fine, where VECTORS may be `best`. Each is run
 * for about SECONDS and gives one line of key=value words. A pulsar in the orbit of every batch's
 * first template must be found with the power that a direct sum gives. */
#include "base/memory.h"
#include "base/parse.h"
#include "base/vectors.h"
#include "core_limits.h"
#include "exact/runs.h"
#include "os/clock.h"
#include "screen/cpu/cpu_engine.h"
#include "screen/engines.h"
#include "screen/margin.h"
#include "with_threads.h"
#include "yardstick.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double SAMPLE_TIME_S = 65.47619e-6, PULSAR_POWER = 80, PULSAR_HZ = 218.8;
static const double PULSAR_ORBIT[] = {842, 0.137, 2.1};
static const float FLOORS[N_LEVELS] = {18.1F, 21.2F, 26.3F, 34.6F, 49};

typedef struct {
    ScreenSeries series;
    ScreenBatch batch;
    uint32_t pulsar_bin;
    double pulsar_power, budget_s, yardstick_s;
} Bench;

static double pulsar_phase_rad(const Bench *bench, uint32_t i)
{
    const uint32_t length = bench->series.geometry.padded_length;
    return 2 * PI * (double)((uint64_t)i * bench->pulsar_bin % length) / length;
}

static void make_series(Bench *bench, double *samples, gsl_rng *random)
{
    const Geometry *geometry = &bench->series.geometry;
    const uint32_t n_samples = geometry->n_samples;
    const Template orbit = template_make(DELAY_CIRCULAR, PULSAR_ORBIT);
    const Resampler resampler = resampler_make(&orbit, geometry);
    for (uint32_t i = 0; i < n_samples; i++)
        samples[i] = gsl_ran_gaussian_ziggurat(random, 1);
    RunIterator runs = runs_begin(&resampler, 0, n_samples);
    for (Run run; runs_next(&runs, &run);)
        for (uint32_t j = 0; j < run.count; j++)
            samples[run.source + j] +=
                2 * sqrt(PULSAR_POWER / n_samples) * cos(pulsar_phase_rad(bench, run.first + j));
    double sum = 0;
    for (uint32_t i = 0; i < n_samples; i++)
        sum += samples[i];
    for (uint32_t i = 0; i < n_samples; i++)
        samples[i] -= sum / n_samples;
    bench->series.samples = samples;
    bench->series.scale = sqrt((double)geometry->padded_length / n_samples);
}

static Status sum_pulsar_power(Bench *bench, Error *err)
{
    const Geometry *geometry = &bench->series.geometry;
    const Template orbit = template_make(DELAY_CIRCULAR, PULSAR_ORBIT);
    const Resampler resampler = resampler_make(&orbit, geometry);
    double *resampled = allocate_large(geometry->n_samples, sizeof *resampled, err);
    if (!resampled)
        return STATUS_NO_MEMORY;
    resample_centred(resampled, geometry->n_samples, bench->series.samples, &resampler);
    double re = 0, im = 0;
    for (uint32_t i = 0; i < geometry->n_samples; i++) {
        re += resampled[i] * cos(pulsar_phase_rad(bench, i));
        im += resampled[i] * sin(pulsar_phase_rad(bench, i));
    }
    free_large(resampled);
    bench->pulsar_power = (re * re + im * im) / geometry->n_samples;
    return STATUS_OK;
}

/* Orbits spread like those of the production bank. */
static void make_bank(Bench *bench, gsl_rng *random)
{
    for (size_t item = 0; item < MAX_BATCH_ITEMS; item++) {
        const double period_s = gsl_ran_flat(random, 660, 1500);
        const double radius_lt_s = gsl_ran_flat(random, 0.02, 0.18) * pow(period_s / 1000, 2.0 / 3);
        const double drawn[] = {period_s, radius_lt_s, gsl_ran_flat(random, 0, 2 * PI)};
        const Template orbit = template_make(DELAY_CIRCULAR, item == 0 ? PULSAR_ORBIT : drawn);
        bench->batch.items[item].resampler = resampler_make(&orbit, &bench->series.geometry);
        memcpy(bench->batch.items[item].floors, FLOORS, sizeof FLOORS);
    }
}

static Status screen(Bench *bench, Engine *engine, size_t n_items, Error *err)
{
    ScreenBatch *batch = &bench->batch;
    batch->n_items = n_items;
    TRY(engine->start(engine, batch, err));
    const Margin margin = margin_for(engine->precision, batch->peak_power);
    for (const Hit *hit = batch->hits; hit < batch->hits + batch->n_hits; hit++)
        if (hit->item == 0 && hit->level == 0 && hit->index == bench->pulsar_bin &&
            margin_low(margin, hit->sum, 0) <= bench->pulsar_power &&
            margin_high(margin, hit->sum, 0) >= bench->pulsar_power && !batch->overflowed)
            return STATUS_OK;
    return fail(err, STATUS_OTHER, "%s: the pulsar's power of %g was not found",
                engine->description, bench->pulsar_power);
}

/* The best of a few equal batches, after one that touches the memory. */
static Status time_engine(Bench *bench, Engine *engine, bool is_single, Error *err)
{
    enum { N_BATCHES = 4 };
    double started_s = clock_monotonic_s();
    TRY(screen(bench, engine, engine->granule, err));
    const double n_rounds = bench->budget_s / N_BATCHES / (clock_monotonic_s() - started_s);
    const size_t most_rounds = MAX_BATCH_ITEMS / engine->granule;
    const size_t n_items = engine->granule * MAX(1, MIN((size_t)(2 * n_rounds), most_rounds));
    double wall_s = INFINITY, cpu_s = INFINITY, best_stage_s[N_STAGES] = {0};
    for (int round = 0; round < N_BATCHES; round++) {
        double stage_s[N_STAGES] = {0};
        cpu_engine_time_stages(engine, is_single ? stage_s : NULL);
        started_s = clock_monotonic_s();
        const double cpu_started_s = clock_process_cpu_s();
        const Status status = screen(bench, engine, n_items, err);
        const double used_s = clock_process_cpu_s() - cpu_started_s;
        wall_s = fmin(wall_s, clock_monotonic_s() - started_s);
        cpu_engine_time_stages(engine, NULL);
        TRY(status);
        if (used_s < cpu_s)
            memcpy(best_stage_s, stage_s, sizeof stage_s);
        cpu_s = fmin(cpu_s, used_s);
    }
    static const char *const names[N_STAGES] = {"resample", "columns", "rows", "sums"};
    printf(" wall_s=%g cpu_s=%g", wall_s / (double)n_items, cpu_s / (double)n_items);
    for (size_t stage = 0; stage < N_STAGES; stage++)
        printf(" %s_s=%g", names[stage], best_stage_s[stage] / (double)n_items);
    return STATUS_OK;
}

/* A level that the processor lacks prints nothing. */
static Status run_variant(Bench *bench, char *variant, Error *err)
{
    const char *vectors = strsep(&variant, ":"), *threads = strsep(&variant, ":");
    uint32_t n_threads;
    TRY(parse_count(&n_threads, threads ? threads : "", "THREADS", 1, 1024, err));
    VectorLevel level = VECTORS_AVX512;
    while (level > VECTORS_PLAIN && strcmp(vectors, "best") != 0 &&
           strcmp(vectors, vector_level_names[level]) != 0)
        level--;
    console.vectors = MIN(level, processor_vectors());
    if (console.vectors != level && strcmp(vectors, "best") != 0)
        return STATUS_OK;
    Engine *engine;
    const double started_s = clock_process_cpu_s();
    TRY(engine_open_on_cpu(&engine, &bench->series, variant ? PRECISION_FINE : PRECISION_COARSE,
                           with_threads(n_threads), err));
    printf("vectors=%s threads=%u sample_bytes=%d length=%u end=%u yardstick_s=%g open_s=%g",
           vector_level_names[console.vectors], n_threads,
           engine->precision == PRECISION_COARSE ? 2 : 4, bench->series.geometry.padded_length,
           bench->series.geometry.end, bench->yardstick_s, clock_process_cpu_s() - started_s);
    printf(
        " multiply_add_rate=%g read_rate=%g", core_multiply_add_rate(),
        core_read_rate(bench->series.samples, bench->series.geometry.n_samples * sizeof(double)));
    const Status status = time_engine(bench, engine, n_threads == 1, err);
    puts("");
    engine->close(engine);
    return status;
}

static Status set_sizes(Bench *bench, char **arguments, Error *err)
{
    SearchSettings settings = DEFAULT_SEARCH_SETTINGS;
    settings.f0_hz = 400;
    uint32_t log_samples;
    TRY(parse_count(&log_samples, arguments[1], "LOG2_SAMPLES", 16, 27, err));
    TRY(parse_real(&settings.padding, arguments[2], "PADDING", 1, 10, err));
    TRY(parse_real(&bench->budget_s, arguments[3], "SECONDS", 0, 1000, err));
    Geometry *geometry = &bench->series.geometry;
    TRY(geometry_init(geometry, &settings, 1U << log_samples, SAMPLE_TIME_S, err));
    bench->pulsar_bin = (uint32_t)(PULSAR_HZ * geometry->padded_duration_s);
    return cpu_yardstick(&bench->yardstick_s, geometry->padded_length, err);
}

static Status run_bench(Bench *bench, int n_arguments, char **arguments, Error *err)
{
    if (n_arguments < 5)
        return fail(err, STATUS_BAD_VALUE, "usage: LOG2_SAMPLES PADDING SECONDS VARIANT...");
    TRY(set_sizes(bench, arguments, err));
    double *samples = allocate_large(bench->series.geometry.n_samples, sizeof *samples, err);
    if (!samples)
        return STATUS_NO_MEMORY;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_taus2); /* GSL ends the program if this fails. */
    make_series(bench, samples, random);
    make_bank(bench, random);
    gsl_rng_free(random);
    Status status = sum_pulsar_power(bench, err);
    for (int k = 4; k < n_arguments && status == STATUS_OK; k++)
        status = run_variant(bench, arguments[k], err);
    free_large(samples);
    return status;
}

int main(int n_arguments, char **arguments)
{
    static Bench bench;
    Error err;
    if (console_open(&err) == STATUS_OK &&
        run_bench(&bench, n_arguments, arguments, &err) == STATUS_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "bench_cpu: %s\n", err.text);
    return EXIT_FAILURE;
}
