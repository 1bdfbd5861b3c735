/* Times the search of series that lie on the device, as a survey's do, and each kernel in double
 * precision. The rows of the last series are checked against the CPU's.
 * Usage: bench_series LOG2_SAMPLES SERIES TEMPLATES PULSE_HEIGHT */

#include "base/memory.h"
#include "base/parse.h"
#include "cli/command.h"
#include "exact/whiten.h"
#include "formats/result_file.h"
#include "model/circular.h"
#include "os/clock.h"
#include "os/path.h"
#include "search/search.h"
#include "search/telescope_settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each series starts this much later in one long stretch of samples. */
enum { SERIES_STEP = 64, N_TIMED_ROUNDS = 10, N_TIMED_BINS = 1024, N_DIRECT_BINS = 128 };
static const double SAMPLE_TIME_S = 64e-6, SPIN_HZ = 347.1;

typedef struct {
    Kit kit;
    const float *samples;
    size_t count;
    cl_mem buffer;
} Holder;

typedef struct {
    uint32_t n_samples, n_series;
    float *samples;
    Bank bank;
    SearchSettings settings;
    Searcher *searcher;
    Holder *holder;
} Bench;

static Status upload(void *argument, Error *err)
{
    Holder *self = argument;
    return kit_add_buffer(&self->buffer, &self->kit, self->count * sizeof(float), self->samples,
                          err);
}

static Status make_inputs(Bench *bench, uint32_t n_templates, double pulse_height, Error *err)
{
    const size_t count = bench->n_samples + (size_t)SERIES_STEP * bench->n_series;
    if (!(bench->samples = allocate_large(count, sizeof(float), err)))
        return STATUS_NO_MEMORY;
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const bool is_on = fmod(SPIN_HZ * SAMPLE_TIME_S * (double)i, 1) < 0.1;
        bench->samples[i] = (float)(__builtin_popcountll(state >> 28) / 3.0 + is_on * pulse_height);
    }
    for (uint32_t t = 0; t < n_templates; t++) {
        const Template orbit = circular_template(900 + t, 1e-4 * t, 2.4 * (t % 1000));
        TRY(bank_add(&bench->bank, &orbit, err));
    }
    const SearchSettings asked = {1000, 0.08, .padding = default_padding(bench->n_samples)};
    bench->settings = telescope_settings(&asked, false, bench->n_samples, SAMPLE_TIME_S);

    Session *session;
    TRY(searcher_device(&session, bench->searcher, err));
    TRY(kit_open((Kit **)&bench->holder, session, sizeof(Holder), err));
    bench->holder->samples = bench->samples;
    bench->holder->count = count;
    return kit_run(&bench->holder->kit, upload, err);
}

/* Only the templates behind the rows, since the CPU is slow. */
static Status check_on_cpu(const Bench *bench, const RowList *rows, Error *err)
{
    Bank bank = {0};
    Searcher *searcher = NULL;
    Status status = searcher_open(&searcher, &(EngineOptions){.engine = ENGINE_CPU}, &console, err);
    for (size_t t = 0; t < bench->bank.count && status == STATUS_OK; t++) {
        const Template orbit = bank_template(&bench->bank, t);
        bool is_wanted = t == 0;
        for (size_t r = 0; r < rows->count; r++)
            is_wanted |= orbits_are_equal(&rows->rows[r].orbit, &orbit);
        if (is_wanted)
            status = bank_add(&bank, &orbit, err);
    }
    SearchJob job = {
        {allocate_large(bench->n_samples, sizeof(float), err), bench->n_samples, SAMPLE_TIME_S},
        .settings = bench->settings};
    RowList expected;
    if (status == STATUS_OK && job.series.samples) {
        memcpy(job.series.samples, bench->samples + (size_t)SERIES_STEP * bench->n_series,
               bench->n_samples * sizeof(float));
        status = searcher_search(searcher, &job, &bank, NULL, NULL, &expected, err);
        if (status == STATUS_OK && rows_digest(rows) != rows_digest(&expected))
            status = fail(err, STATUS_WRONG_ANSWER, "the device's rows are not the CPU's");
    } else if (status == STATUS_OK) {
        status = STATUS_NO_MEMORY;
    }
    free_large(job.series.samples);
    searcher_close(searcher);
    bank_free(&bank);
    return status;
}

static Status time_searches(const Bench *bench, Error *err)
{
    RowList rows;
    const double started_s = clock_monotonic_s();
    double first_s = 0;
    for (size_t s = 0; s <= bench->n_series; s++) {
        SearchJob job = {{NULL, bench->n_samples, SAMPLE_TIME_S},
                         &bench->holder->kit,
                         bench->holder->buffer,
                         SERIES_STEP * s,
                         .settings = bench->settings};
        if (s == bench->n_series)
            console_set_level(LOG_DEBUG);
        TRY(searcher_search(bench->searcher, &job, &bench->bank, NULL, NULL, &rows, err));
        first_s = s == 0 ? clock_monotonic_s() - started_s : first_s;
    }
    const double each_s = (clock_monotonic_s() - started_s - first_s) / bench->n_series;
    console_set_level(LOG_WARN);
    TRY(check_on_cpu(bench, &rows, err));
    printf("%u samples, %zu templates, %zu rows: %.0f ms for the first series, then %.3f ms each\n",
           bench->n_samples, bench->bank.count, rows.count, 1e3 * first_s, 1e3 * each_s);
    return STATUS_OK;
}

static Status whiten_and_sum(DeviceSeries *series, const WhiteningInput *input, Error *err)
{
    const Geometry *geometry = &device_series_plan(series)->geometry;
    uint32_t bins[N_TIMED_BINS];
    double energy, powers[N_TIMED_BINS];
    for (uint32_t b = 0; b < N_TIMED_BINS; b++)
        bins[b] = geometry->n_bins / N_TIMED_BINS * b;
    const Template orbit = circular_template(1000, 0.1, 1);
    const Resampler resampler = resampler_make(&orbit, geometry);
    const BinRequest requests[] = {{resampler, bins, N_TIMED_BINS, powers},
                                   {resampler, bins, N_DIRECT_BINS, powers}};
    TRY(device_series_whiten(series, &energy, input, err));
    return device_series_powers(series, requests, COUNT_OF(requests), err);
}

static Status time_kernels(const Bench *bench, const char *label, SearchSettings settings,
                           Error *err)
{
    Geometry geometry;
    TRY(geometry_init(&geometry, &settings, bench->n_samples, SAMPLE_TIME_S, err));
    const WhiteningInput input = {bench->samples, .settings = &settings, .zaps = &(ZapSpans){0}};
    const ExactPlan plan = exact_plan_make(&geometry, &settings, input.zaps, true);
    DeviceSeries *series;
    TRY(device_series_open(&series, bench->holder->kit.session, &plan, err));
    Status status = whiten_and_sum(series, &input, err);
    const KernelTime *times = device_series_time_kernels(series);
    for (int round = 0; round < N_TIMED_ROUNDS && status == STATUS_OK; round++)
        status = whiten_and_sum(series, &input, err);
    printf("%s, %d bins by FFT and %d directly, in us:", label, N_TIMED_BINS, N_DIRECT_BINS);
    for (const KernelTime *time = times; time < times + N_EXACT_KERNELS; time++)
        if (time->n_launches > 0)
            printf(" %s %zu x %.0f;", time->name, time->n_launches / N_TIMED_ROUNDS,
                   1e6 * time->seconds / (double)time->n_launches);
    printf("\n");
    device_series_close(series);
    return status;
}

static Status run(Bench *bench, int argc, char **argv, Error *err)
{
    if (argc != 5)
        return fail(err, STATUS_BAD_VALUE, "usage: %s LOG2_SAMPLES SERIES TEMPLATES PULSE_HEIGHT",
                    argv[0]);
    uint32_t log2_samples, n_templates;
    double pulse_height;
    TRY(parse_count(&log2_samples, argv[1], "LOG2_SAMPLES", 12, 26, err));
    TRY(parse_count(&bench->n_series, argv[2], "SERIES", 1, 100000, err));
    TRY(parse_count(&n_templates, argv[3], "TEMPLATES", 1, 100000, err));
    TRY(parse_real(&pulse_height, argv[4], "PULSE_HEIGHT", 0, 1e6, err));
    bench->n_samples = 1U << log2_samples;
    static char cache_folder[4096];
    const bool has_cache = path_of_user_cache(cache_folder, sizeof cache_folder, "periastron");
    const EngineOptions options = {.engine = ENGINE_OPENCL,
                                   .no_fallback = true,
                                   .device_number = -1,
                                   .cache_folder = has_cache ? cache_folder : NULL};
    TRY(searcher_open(&bench->searcher, &options, &console, err));
    TRY(make_inputs(bench, n_templates, pulse_height, err));
    TRY(time_searches(bench, err));
    if (n_templates > 1 || pulse_height > 0)
        return STATUS_OK;
    const SearchSettings production = {400, 0.08, 3, 1000, .noise = NOISE_RUNNING_MEDIAN};
    TRY(time_kernels(bench, "Smooth curve", bench->settings, err));
    return time_kernels(bench, "Running median", production, err);
}

int main(int argc, char **argv)
{
    console_set_level(LOG_WARN);
    Error err;
    Bench bench = {0};
    Status status = console_open(&err);
    if (status == STATUS_OK)
        status = run(&bench, argc, argv, &err);
    kit_close((Kit *)bench.holder);
    searcher_close(bench.searcher);
    bank_free(&bench.bank);
    free_large(bench.samples);
    return command_finish(status, &err);
}
