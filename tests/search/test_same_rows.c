/* Whole searches of awkward data against plain_search(), on each engine. */
#include "base/caller.h"
#include "base/memory.h"
#include "base/vectors.h"
#include "check.h"
#include "model/circular.h"
#include "model/statistics.h"
#include "opencl/device.h"
#include "plain_search.h"
#include "search/search.h"
#include "test_device.h"
#include "top_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double SAMPLE_TIME_S = 1.0 / 4096;

typedef double (*Signal)(uint32_t i);
typedef Template (*Orbits)(size_t number);

typedef struct {
    const char *name;
    Signal signal;
    uint32_t n_samples;
    SearchSettings settings;
    Orbits orbits;
    size_t n_templates, least_rows;
} Scene;

static double noise(uint32_t i)
{
    (void)i;
    return test_gaussian();
}

static double pulse(uint32_t i)
{
    return fmod(i * SAMPLE_TIME_S * 61.7, 1) < 0.08;
}

static double pulsar(uint32_t i)
{
    return noise(i) + 0.5 * pulse(i);
}

static double very_bright_pulsar(uint32_t i)
{
    return noise(i) + 3000 * pulse(i);
}

/* Every bin is far above the threshold, and the first hits overflow. */
static double loud_noise(uint32_t i)
{
    return 1e6 + 1e3 * noise(i);
}

static double faint_noise(uint32_t i)
{
    return 1e-15 * noise(i);
}

static double red_noise(uint32_t i)
{
    static double baseline;
    baseline = i == 0 ? 0 : baseline + 0.3 * noise(i);
    return baseline + pulsar(i);
}

/* Whole numbers, whose roundings to float16 follow the data, and a tone where those add up. */
static double modulated_noise(uint32_t i)
{
    const double wave = cos(2 * PI * 100 * SAMPLE_TIME_S * i);
    return rint(7.3 + 0.7 * ((1 + 0.3 * wave) * noise(i) + 0.006 * wave));
}

static double spike(uint32_t i)
{
    return i == 1234 ? 5000 : 0;
}

/* Whole periods of it leave many bins empty, but for rounding. */
static double square_wave(uint32_t i)
{
    return i & 16 ? 1 : 0;
}

static Template varied_orbits(size_t number)
{
    (void)number;
    return circular_template((float)test_uniform(20, 80), (float)test_uniform(0, 0.02),
                             (float)test_uniform(0, 2 * PI));
}

/* These differ in where a few samples are skipped, if at all. */
static Template close_orbits(size_t number)
{
    return circular_template(50, 0.004F, 1 + 2e-6F * (float)(number * 7 % 64));
}

/* Repeated ones, and three kinds that move no sample. */
static Template tied_orbits(size_t number)
{
    static const float radii_lt_s[] = {1e-9F, 0.002F, 0, 0.002F, 0, 2e-9F};
    const float radius_lt_s = radii_lt_s[number % COUNT_OF(radii_lt_s)];
    return circular_template(radius_lt_s > 1e-6 ? 50 : 100 - (float)number, radius_lt_s, 1);
}

static Template motionless_orbits(size_t number)
{
    return circular_template((float)(1000 - number), 1e-9F, 2);
}

#define FLAGS(alarm, pad, width, white)                                                            \
    {                                                                                              \
        .f0_hz = 400, .false_alarm = (alarm), .padding = (pad), .box = (width),                    \
        .noise = (white) ? NOISE_RUNNING_MEDIAN : NOISE_UNMEASURED                                 \
    }

static const Scene scenes[] = {
    {"a pulsar", pulsar, 1 << 16, FLAGS(0.9, 3, 500, true), varied_orbits, 12, 20},
    {"near ties", pulsar, 1 << 16, FLAGS(1, 1, 100, true), close_orbits, 24, MAX_ROWS},
    {"exact ties", pulsar, 1 << 15, FLAGS(1, 1.5, 100, true), tied_orbits, 12, MAX_ROWS},
    {"unwhitened", pulsar, 1 << 16, FLAGS(0.99, 1, 100, false), varied_orbits, 8, 20},
    {"red", red_noise, 1 << 16, FLAGS(0.04, 2, 10, false), varied_orbits, 6, MAX_ROWS},
    {"red, whitened", red_noise, 50000, FLAGS(0.99, 1.5, 101, true), varied_orbits, 6, 10},
    {"very bright", very_bright_pulsar, 1 << 16, FLAGS(0.04, 3, 1000, true), varied_orbits, 6, 50},
    {"very bright, unwhitened", very_bright_pulsar, 1 << 16, FLAGS(0.04, 1, 0, false), close_orbits,
     6, MAX_ROWS},
    {"loud", loud_noise, 1 << 17, FLAGS(0.04, 1, 1, false), varied_orbits, 4, MAX_ROWS},
    {"faint", faint_noise, 4096, FLAGS(1, 1, 2, false), varied_orbits, 4, MAX_ROWS},
    {"a spike", spike, 1 << 16, FLAGS(0.04, 1, 100, false), tied_orbits, 3, MAX_ROWS},
    {"empty bins", square_wave, 65, {4000, 1, 1, 0, false, 128}, motionless_orbits, 2, 10},
    {"-A 0", very_bright_pulsar, 4096, FLAGS(0, 1, 100, true), varied_orbits, 3, 0},
    {"-B 0", pulsar, 4096, FLAGS(1, 3, 0, true), varied_orbits, 3, MAX_ROWS},
    {"-B 1", pulsar, 4096, FLAGS(1, 3, 1, true), varied_orbits, 3, MAX_ROWS},
    {"-B 1, a flat spectrum", pulsar, 4096, FLAGS(1, 1, 1, true), tied_orbits, 6, MAX_ROWS},
    {"over 8,192 contenders", loud_noise, 2048, FLAGS(1, 1, 10, false), motionless_orbits, 40,
     MAX_ROWS},
};

static Series record(const Scene *scene)
{
    Series series = {allocate_large(scene->n_samples, sizeof(float), &test_error), scene->n_samples,
                     SAMPLE_TIME_S};
    CHECK(series.samples);
    for (uint32_t i = 0; i < scene->n_samples; i++)
        series.samples[i] = (float)scene->signal(i);
    return series;
}

static Series copy_of(Series series)
{
    float *samples = allocate_large(series.n_samples, sizeof(float), &test_error);
    CHECK(samples);
    series.samples = memcpy(samples, series.samples, series.n_samples * sizeof(float));
    return series;
}

static PreparedSeries prepare(const Scene *scene, Series series)
{
    PreparedSeries prepared;
    CHECK_OK(prepare_series(&prepared, &series, 0, &scene->settings, NULL, test_threads(1),
                            &test_error));
    return prepared;
}

static Bank make_bank(const Scene *scene)
{
    Bank bank = {0};
    for (size_t t = 0; t < scene->n_templates; t++) {
        const Template orbit = scene->orbits(t);
        CHECK_OK(bank_add(&bank, &orbit, &test_error));
    }
    return bank;
}

/* A search that finds its screen wrong starts again, and the rows alone would not show that. */
static void forbid_warnings(void *name, LogLevel level, const char *text)
{
    CHECK_THAT(level > LOG_WARN, "%s: %s", (const char *)name, text);
}

static void check_engine_rows(const RowList *expected, const PreparedSeries *series,
                              const Bank *bank, const EngineOptions *options, const char *scene)
{
    char name[128];
    snprintf(name, sizeof name, "%s (N %u, %s, %u threads)", scene, series->geometry.n_samples,
             options->engine == ENGINE_CPU ? vector_level_names[test_caller.vectors] : "OpenCL",
             test_caller.n_threads);
    test_caller.log = (Log){forbid_warnings, name};
    Searcher *searcher;
    RowList rows;
    CHECK_OK(searcher_open(&searcher, options, &test_caller, &test_error));
    CHECK_OK(searcher_run(searcher, series, bank, NULL, NULL, &rows, &test_error));
    searcher_close(searcher);
    test_caller.log = (Log){0};
    check_same_rows(&rows, expected, name);
}

/* Returns how many rows there are. */
static size_t check_series(const PreparedSeries *series, const Bank *bank, EngineChoice engine,
                           const char *name)
{
    RowList expected;
    plain_search(&expected, series, bank);
    EngineOptions options = {.engine = engine, .no_fallback = true, .device_number = -1};
    const VectorLevel widest = processor_vectors();
    for (VectorLevel level = engine == ENGINE_CPU ? VECTORS_PLAIN : widest; level <= widest;
         level++) {
        test_caller.vectors = level;
        test_caller.n_threads = 1 + 2 * level;
        check_engine_rows(&expected, series, bank, &options, name);
    }
    return expected.count;
}

static void check_scene(const Scene *scene, EngineChoice engine)
{
    PreparedSeries series = prepare(scene, record(scene));
    Bank bank = make_bank(scene);
    const size_t n_rows = check_series(&series, &bank, engine, scene->name);
    CHECK_THAT(n_rows >= scene->least_rows, "%s: only %zu rows", scene->name, n_rows);
    prepared_series_free(&series);
    bank_free(&bank);
}

static void scale_powers(PreparedSeries *series, double gain)
{
    for (uint32_t i = 0; i < series->geometry.n_samples; i++)
        series->samples[i] *= sqrt(gain);
    series->mean_power *= gain;
}

/* Scales the series until its best sum is a hundred-millionth above the threshold, then below. */
static void check_at_threshold(EngineChoice engine)
{
    const Scene scene = {"", pulsar, 1 << 16, FLAGS(1e-30, 1, 100, false), close_orbits, 3, 1};
    PreparedSeries series = prepare(&scene, record(&scene));
    Bank bank = make_bank(&scene);
    const float chance = single_bin_chance(scene.settings.false_alarm, series.geometry.n_bins);
    /* Another level may take the lead, so once is not enough. */
    for (size_t round = 0; round < N_LEVELS; round++) {
        RowList rows;
        plain_search(&rows, &series, &bank);
        CHECK(rows.count > 0);
        const uint32_t n_harmonics = rows.rows[0].n_harmonics;
        const double threshold = sum_at_chance(chance, (uint32_t)__builtin_ctz(n_harmonics));
        scale_powers(&series, (1 + 1e-8) * threshold / (rows.rows[0].power * sqrt(n_harmonics)));
    }
    CHECK(check_series(&series, &bank, engine, "just above the threshold") == 1);
    scale_powers(&series, 1 - 2e-8);
    CHECK(check_series(&series, &bank, engine, "just below the threshold") == 0);
    prepared_series_free(&series);
    bank_free(&bank);
}

static void check_tiny_series(EngineChoice engine)
{
    static const uint32_t lengths[] = {1, 2, 3, 4, 6, 16, 33, 128};
    for (size_t l = 0; l < COUNT_OF(lengths); l++)
        for (uint32_t box = 0; box < 2; box++) {
            const Scene scene = {"tiny",      noise, lengths[l],        {4000, 1, 2, box, box, 0},
                                 tied_orbits, 3,     lengths[l] / 2 > 1};
            check_scene(&scene, engine);
        }
}

static void need_a_device(void)
{
    if (device_list_fill(test_memory(1, sizeof(DeviceList)), &test_error) != STATUS_OK)
        test_skip(test_error.text);
}

TEST(rows_of_awkward_data_match_a_plain_search)
{
    for (size_t s = 0; s < COUNT_OF(scenes); s++)
        check_scene(&scenes[s], ENGINE_CPU);
}

TEST(rows_at_the_threshold_match_a_plain_search)
{
    check_at_threshold(ENGINE_CPU);
}

TEST(rows_of_tiny_series_match_a_plain_search)
{
    check_tiny_series(ENGINE_CPU);
}

TEST(long_rows_of_unwhitened_whole_numbers_match_a_plain_search)
{
    const Scene scene = {
        "few levels", modulated_noise, 1 << 22, FLAGS(0.04, 1, 9, false), motionless_orbits, 1, 1};
    /* The roundings turn on the last digits of the series' scale, so it takes a few tries. */
    for (int trial = 0; trial < 4; trial++)
        check_scene(&scene, ENGINE_CPU);
}

TEST(long_rows_from_a_device_match_a_plain_search)
{
    need_a_device();
    for (size_t s = 0; s < COUNT_OF(scenes); s++)
        if (length_is_tuned((uint32_t)(scenes[s].n_samples * scenes[s].settings.padding)))
            check_scene(&scenes[s], ENGINE_OPENCL);
    check_at_threshold(ENGINE_OPENCL);
}

typedef struct {
    Searcher *searcher;
    bool expects_faults;
    size_t n_whitened_on_device, n_remade;
} Tour;

static void watch_log(void *context, LogLevel level, const char *text)
{
    Tour *tour = context;
    tour->n_whitened_on_device += strstr(text, "(on the device)") != NULL;
    CHECK_THAT(level > LOG_WARN || tour->expects_faults, "%s", text);
    if (level <= LOG_WARN)
        puts(text);
}

static void begin_tour(Tour *tour)
{
    need_a_device();
    *tour = (Tour){.expects_faults = getenv("FAULT_KIND") != NULL};
    test_caller.log = (Log){watch_log, tour};
    const EngineOptions options = {.engine = ENGINE_OPENCL, .device_number = -1};
    CHECK_OK(searcher_open(&tour->searcher, &options, &test_caller, &test_error));
}

/* As a survey does: the samples are made on the device while there is one. */
static Status search_where_made(RowList *rows, Tour *tour, Series series, const Scene *scene,
                                const Bank *bank)
{
    Session *session;
    CHECK_OK(searcher_device(&session, tour->searcher, &test_error));
    SearchJob job = {
        {NULL, series.n_samples, series.sample_time_s}, .checksum = 1, .settings = scene->settings};
    Kit *holder = NULL;
    if (session && scene->settings.noise == NOISE_SMOOTH_CURVE) {
        const uint64_t free_bytes = session_free_bytes(session);
        const Status made =
            test_kit_holding(&holder, &job.buffer, session, series.samples, series.n_samples);
        if (made != STATUS_OK) {
            kit_close(holder);
            CHECK_OK(searcher_leave_device(tour->searcher, made, &test_error));
            return STATUS_REMAKE;
        }
        job.kit = holder;
        CHECK(session_free_bytes(session) == free_bytes - series.n_samples * sizeof(float));
    } else {
        job.series = copy_of(series);
    }
    const Status status =
        searcher_search(tour->searcher, &job, bank, NULL, NULL, rows, &test_error);
    CHECK(!job.series.samples && (status != STATUS_REMAKE || kit_is_lost(holder)));
    kit_close(holder);
    return status;
}

static void visit(Tour *tour, const Scene *scene)
{
    const Series series = record(scene);
    PreparedSeries prepared = prepare(scene, copy_of(series));
    Bank bank = make_bank(scene);
    RowList expected, rows;
    plain_search(&expected, &prepared, &bank);
    CHECK_THAT(expected.count >= scene->least_rows, "%s: only %zu rows", scene->name,
               expected.count);
    Status status;
    while ((status = search_where_made(&rows, tour, series, scene, &bank)) == STATUS_REMAKE)
        CHECK(++tour->n_remade < 8);
    CHECK_OK(status);
    check_same_rows(&rows, &expected, scene->name);
    bank_free(&bank);
    prepared_series_free(&prepared);
    free_large(series.samples);
}

static double constant(uint32_t i)
{
    (void)i;
    return 5;
}

#define CURVE(alarm, length)                                                                       \
    {                                                                                              \
        .f0_hz = 400, .false_alarm = (alarm), .box = 10, .noise = NOISE_SMOOTH_CURVE,              \
        .padded_length = (length)                                                                  \
    }

/* The tests of faults run this one too, on a device that misbehaves. */
TEST(opencl_series_on_a_device_give_the_rows_of_a_plain_search)
{
    static const Scene series[] = {
        {"first", red_noise, 1 << 13, CURVE(0.999, 1 << 14), tied_orbits, 1, 10},
        {"very bright", very_bright_pulsar, 1 << 13, CURVE(0.999, 1 << 14), tied_orbits, 1, 10},
        {"constant", constant, 1 << 13, CURVE(0.999, 1 << 14), tied_orbits, 1, 0},
        {"a longer bank", pulsar, 1 << 13, CURVE(0.999, 1 << 14), varied_orbits, 4, 10},
        {"another length", noise, 7001, CURVE(1, 1 << 14), varied_orbits, 2, MAX_ROWS},
    };
    Tour tour;
    begin_tour(&tour);
    for (size_t s = 0; s < COUNT_OF(series); s++)
        visit(&tour, &series[s]);
    searcher_close(tour.searcher);
    printf("%zu whitened on the device, %zu made again\n", tour.n_whitened_on_device,
           tour.n_remade);
    CHECK(tour.expects_faults ||
          (tour.n_whitened_on_device == COUNT_OF(series) && tour.n_remade == 0));
}

TEST(long_rows_whitened_and_summed_on_a_device_match_a_plain_search)
{
    Tour tour;
    begin_tour(&tour);
    Session *session;
    CHECK_OK(searcher_device(&session, tour.searcher, &test_error));
    /* Else a CPU device would leave both to the host. */
    session->list.devices[session->device - session->list.devices].is_gpu = true;
    size_t n_visited = 0;
    for (const Scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++) {
        if (scene->settings.noise == NOISE_UNMEASURED ||
            !length_is_tuned((uint32_t)(scene->n_samples * scene->settings.padding)))
            continue;
        visit(&tour, scene);
        n_visited++;
    }
    searcher_close(tour.searcher);
    CHECK(n_visited > 5 && tour.n_whitened_on_device == n_visited);
}
