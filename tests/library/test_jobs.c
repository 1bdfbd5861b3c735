/* The library as its callers see it. */
#include "check.h"
#include "os/thread.h"

#include <fenv.h>
#include <gsl/gsl_errno.h>
#include <locale.h>
#include <periastron.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N_SAMPLES = 1 << 14, N_CHANNELS = 16 };
static const double SAMPLE_TIME_S = 1e-3, SPIN_HZ = 23.7, DM = 60;

#define CHECK_RUN(job)                                                                             \
    CHECK_THAT(periastron_run(job) == PERIASTRON_OK, "%s", periastron_message(job))

static double pulse(double time_s)
{
    const double turns = remainder(time_s * SPIN_HZ, 1);
    return exp(-0.5 * turns * turns / (0.04 * 0.04));
}

static float *make_series(void)
{
    float *series = test_memory(N_SAMPLES, sizeof *series);
    for (int t = 0; t < N_SAMPLES; t++)
        series[t] = (float)(test_gaussian() + 0.7 * pulse(t * SAMPLE_TIME_S));
    return series;
}

typedef struct {
    uint8_t values[N_SAMPLES][N_CHANNELS];
    double mhz[N_CHANNELS]; /* Rising. */
} Spectra;

static Spectra *make_spectra(void)
{
    Spectra *spectra = test_memory(1, sizeof *spectra);
    for (int c = 0; c < N_CHANNELS; c++) {
        const double mhz = spectra->mhz[c] = 1200 + 20 * c, delay_s = 4149 * DM / (mhz * mhz);
        for (int t = 0; t < N_SAMPLES; t++)
            spectra->values[t][c] = (uint8_t)lround(100 + 10 * test_gaussian() +
                                                    2 * pulse(t * SAMPLE_TIME_S - delay_s));
    }
    return spectra;
}

/* `settings` is like "dm=0:9 no-mask". */
static PeriastronJob *make_job(const char *task, const char *settings)
{
    PeriastronJob *job;
    periastron_new(&job, task);
    char text[256], *rest;
    snprintf(text, sizeof text, "%s", settings);
    for (char *name = strtok_r(text, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(name, '=');
        if (value)
            *value++ = '\0';
        periastron_set(job, name, value);
    }
    return job;
}

static PeriastronJob *on_series(const char *task, const char *settings, const float *series)
{
    PeriastronJob *job = make_job(task, settings);
    periastron_add_samples(job, series, PERIASTRON_FLOAT, N_SAMPLES, 1, NULL, SAMPLE_TIME_S);
    return job;
}

static PeriastronJob *on_spectra(const char *task, const char *settings, const Spectra *spectra)
{
    PeriastronJob *job = make_job(task, settings);
    periastron_add_samples(job, spectra->values, PERIASTRON_UINT8, N_SAMPLES, N_CHANNELS,
                           spectra->mhz, SAMPLE_TIME_S);
    return job;
}

static const void *column_of(const PeriastronJob *job, const char *table, const char *name,
                             PeriastronType wanted)
{
    PeriastronType type;
    const void *values = periastron_column(periastron_table(job, table), name, &type, NULL);
    CHECK_THAT(values && type == wanted && periastron_row_count(periastron_table(job, table)) > 0,
               "%s of %s", name, table);
    return values;
}

static double first_of(const PeriastronJob *job, const char *table, const char *name)
{
    return *(const double *)column_of(job, table, name, PERIASTRON_DOUBLE);
}

static void check_same_table(const PeriastronJob *job, const PeriastronJob *other, const char *name)
{
    const PeriastronTable *a = periastron_table(job, name), *b = periastron_table(other, name);
    const size_t n_rows = periastron_row_count(a);
    CHECK(n_rows > 0 && n_rows == periastron_row_count(b));
    const char *column;
    for (size_t c = 0; (column = periastron_column_name(a, c)); c++) {
        PeriastronType type;
        size_t width;
        const void *x = periastron_column(a, column, &type, &width),
                   *y = periastron_column(b, column, NULL, NULL);
        for (size_t row = 0; type == PERIASTRON_TEXT && row < n_rows; row++)
            CHECK(strcmp(((const char *const *)x)[row], ((const char *const *)y)[row]) == 0);
        if (type != PERIASTRON_TEXT)
            CHECK_THAT(memcmp(x, y, n_rows * width * (type == PERIASTRON_FLOAT ? 4 : 8)) == 0,
                       "%s of %s differs", column, name);
    }
}

static void check_refused(PeriastronJob *job, PeriastronStatus status, const char *cause)
{
    CHECK_THAT(periastron_run(job) == status && strstr(periastron_message(job), cause),
               "wanted '%s', got '%s'", cause, periastron_message(job));
    CHECK(!periastron_text(job, "summary") && !periastron_table(job, "candidates"));
    periastron_free(job);
}

static void count_warning(void *count, PeriastronLogLevel level, const char *text)
{
    (void)text;
    *(int *)count += level <= PERIASTRON_LOG_WARNING;
}

TEST(library_searches_a_series_in_memory_and_leaves_it_alone)
{
    float *series = make_series(), *before = test_memory(N_SAMPLES, sizeof *before);
    series[100] = NAN;
    memcpy(before, series, N_SAMPLES * sizeof *series);
    PeriastronJob *job = on_series("search", "engine=cpu fold=1", series);
    periastron_describe_samples(job, "dm", "12.5");
    int n_warnings = 0;
    periastron_on_log(job, count_warning, &n_warnings);
    CHECK_RUN(job);
    CHECK(n_warnings == 1); /* Of the NaN. */
    CHECK_CLOSE(first_of(job, "candidates", "frequency_hz"), SPIN_HZ, 0.01);
    CHECK(first_of(job, "candidates", "significance") > 20 &&
          first_of(job, "candidates", "dm") == 12.5);
    CHECK(memcmp((const void *)before, (const void *)series, N_SAMPLES * sizeof *series) == 0);
    CHECK(periastron_run(job) == PERIASTRON_BAD_VALUE && periastron_table(job, "candidates"));
    periastron_free(job);
}

TEST(library_reads_spectra_from_the_highest_channel_down)
{
    const Spectra *spectra = make_spectra();
    PeriastronJob *job = on_spectra("read", "skip=16380 samples=9", spectra);
    periastron_describe_samples(job, "source", "B0000+00");
    periastron_describe_samples(job, "dec_deg", "-8.5");
    CHECK_RUN(job);
    CHECK(*(const int64_t *)column_of(job, "header", "samples", PERIASTRON_INT64) == N_SAMPLES &&
          first_of(job, "header", "dec_deg") == -8.5);
    CHECK(strcmp(*(const char *const *)column_of(job, "header", "source", PERIASTRON_TEXT),
                 "B0000+00") == 0);
    CHECK(first_of(job, "channels", "frequency_mhz") == spectra->mhz[N_CHANNELS - 1]);
    CHECK(periastron_row_count(periastron_table(job, "spectra")) == 4);
    const float *values = column_of(job, "spectra", "values", PERIASTRON_FLOAT);
    for (int t = N_SAMPLES - 4; t < N_SAMPLES; t++)
        for (int c = N_CHANNELS - 1; c >= 0; c--)
            CHECK(*values++ == spectra->values[t][c]);
    periastron_free(job);
}

TEST(library_dedisperses_searches_and_folds_without_a_file)
{
    const Spectra *spectra = make_spectra();
    PeriastronJob *trials = on_spectra("dedisperse", "dm=0:120:60 engine=cpu", spectra);
    CHECK_RUN(trials);
    const float *series = column_of(trials, "series", "samples", PERIASTRON_FLOAT);
    PeriastronJob *search = make_job("search", "no-orbits no-fast-folding fold=0 engine=cpu");
    const char *const dms[] = {"0", "60", "120"};
    for (size_t i = 0; i < COUNT_OF(dms); i++) {
        periastron_add_samples(search, series + i * N_SAMPLES, PERIASTRON_FLOAT, N_SAMPLES, 1, NULL,
                               first_of(trials, "series", "sample_time_s"));
        periastron_describe_samples(search, "dm", dms[i]);
    }
    CHECK_RUN(search);
    CHECK_CLOSE(first_of(search, "candidates", "frequency_hz"), SPIN_HZ, 0.02);
    CHECK(first_of(search, "candidates", "dm") == DM);

    PeriastronJob *fold = on_spectra("fold", "frequency=23.72 dm=55", spectra);
    CHECK_RUN(fold);
    CHECK_CLOSE(first_of(fold, "fit", "frequency_hz"), SPIN_HZ, 0.005);
    CHECK_CLOSE(first_of(fold, "fit", "dm"), DM, 3);
    CHECK(first_of(fold, "profile", "intensity") > 5);
    CHECK(*(const float *)column_of(fold, "times", "intensity", PERIASTRON_FLOAT) != 0 &&
          periastron_row_count(periastron_table(fold, "bands")) > 1);
    CHECK(strstr(periastron_text(fold, "figure"), "</svg>") &&
          strstr(periastron_text(fold, "ephemeris"), "\nF0"));
    periastron_free(trials);
    periastron_free(search);
    periastron_free(fold);
}

TEST(library_names_what_is_wrong_and_keeps_the_first_failure)
{
    static const char *const cases[][3] = {
        {"guess", "", "no task 'guess'"},
        {"search", "output=here", "search has no setting 'output'"},
        {"search", "no-orb", "no setting 'no-orb'"},
        {"search", "f0=-1 f0=9 bogus", "--f0: -1 is outside"},
        {"search", "f0", "--f0 needs a value"},
        {"search", "no-mask=0", "takes no value"},
        {"search", "no-orbits depth=2", "not for --no-orbits"},
        {"survey", "pfd", "need --output"},
        {"fold", "frequency=3 archive", "need --output"},
        {"fold", "", "give either --frequency"},
        {"dedisperse", "dm=1", "<array 1>: "},
        {"sift", "", "sift takes only files"},
        {"beams", "", "beams takes only files"},
        {"merge", "", "merge takes only files"},
    };
    const float *series = make_series();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(on_series(cases[i][0], cases[i][1], series), PERIASTRON_BAD_VALUE,
                      cases[i][2]);
    check_refused(NULL, PERIASTRON_NO_MEMORY, "out of memory");
    check_refused(make_job("read", ""), PERIASTRON_BAD_VALUE, "1 to 1000 files");
    check_refused(on_spectra("dedisperse", "dm=0:100:1 memory-limit=1", make_spectra()),
                  PERIASTRON_NO_MEMORY, "needs 7 MiB");
    PeriastronJob *job = make_job("search", "");
    periastron_add_file(job, "no such file.fil");
    check_refused(job, PERIASTRON_BAD_FILE, "no such file.fil");
}

TEST(library_refuses_arrays_that_make_no_sense)
{
    static const float values[4], missing[] = {NAN, INFINITY, NAN, NAN};
    static const double same_mhz[] = {1400, 1400};
    static const struct {
        const float *values;
        PeriastronType type;
        size_t n_samples, n_channels;
        const double *mhz;
        double sample_time_s;
        const char *cause;
    } cases[] = {
        {NULL, PERIASTRON_FLOAT, 4, 1, NULL, 1e-3, "no samples"},
        {values, PERIASTRON_FLOAT, 0, 1, NULL, 1e-3, "no samples"},
        {values, PERIASTRON_FLOAT, SIZE_MAX, 1, NULL, 1e-3, "no memory holds"},
        {values, PERIASTRON_DOUBLE, 2, 1, NULL, 1e-3, "floats or unsigned bytes"},
        {values, PERIASTRON_FLOAT, 4, 0, NULL, 1e-3, "0 channels"},
        {values, PERIASTRON_FLOAT, 2, 2, NULL, 1e-3, "needs their frequencies"},
        {values, PERIASTRON_FLOAT, 2, 2, same_mhz, 1e-3, "neither rise nor fall"},
        {values, PERIASTRON_FLOAT, 4, 1, NULL, NAN, "the sample time"},
        {missing, PERIASTRON_FLOAT, 4, 1, NULL, 1e-3, "no valid samples"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        PeriastronJob *job = make_job("search", "engine=cpu");
        periastron_add_samples(job, cases[i].values, cases[i].type, cases[i].n_samples,
                               cases[i].n_channels, cases[i].mhz, cases[i].sample_time_s);
        check_refused(job, PERIASTRON_BAD_VALUE, cases[i].cause);
    }
}

/* ---- Cancelling ---- */

typedef struct {
    PeriastronJob *job;
    const char *stage;
    bool from_another_thread;
    int n_later_calls;
    bool has_asked;
} Stopper;

static void cancel(void *job)
{
    periastron_cancel(job);
}

static int stop_at_stage(void *context, const char *stage, double fraction_done)
{
    Stopper *stopper = context;
    CHECK(fraction_done >= 0 && fraction_done <= 1);
    stopper->n_later_calls += stopper->has_asked;
    if (strcmp(stage, stopper->stage) != 0)
        return 0;
    stopper->has_asked = true;
    if (!stopper->from_another_thread)
        return 1;
    Thread thread;
    CHECK(thread_start(&thread, cancel, stopper->job));
    thread_join(&thread);
    return 0;
}

TEST(library_can_be_cancelled_in_each_stage)
{
    static const char surveying[] = "dm=0:120:60 no-orbits engine=cpu";
    static const char *const cases[][3] = {
        {"read", "", "Reading"},
        {"dedisperse", "dm=60 engine=cpu", "Dedispersing"},
        {"fold", "dm=60 frequency=23.7", "Folding"},
        {"survey", surveying, "Dedispersing"},
        {"survey", surveying, "Searching"},
        {"survey", surveying, "Searching for slow pulsars"},
        {"survey", surveying, "Folding"},
    };
    const Spectra *spectra = make_spectra();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Stopper stopper = {on_spectra(cases[i][0], cases[i][1], spectra), cases[i][2],
                           .from_another_thread = i == 4};
        periastron_on_progress(stopper.job, stop_at_stage, &stopper);
        check_refused(stopper.job, PERIASTRON_CANCELLED, "");
        CHECK(stopper.has_asked && stopper.n_later_calls == 0);
    }
    PeriastronJob *job = on_spectra("survey", surveying, spectra);
    periastron_cancel(job);
    check_refused(job, PERIASTRON_CANCELLED, "before it began");
}

/* ---- The caller's process ---- */

static void count_entry(void *count, PeriastronLogLevel level, const char *text)
{
    CHECK(level <= PERIASTRON_LOG_DEBUG && *text);
    ++*(size_t *)count;
}

typedef struct {
    Thread thread;
    PeriastronJob *job;
    size_t n_entries;
} Runner;

static void run_job(void *argument)
{
    Runner *runner = argument;
    periastron_on_log(runner->job, count_entry, &runner->n_entries);
    CHECK_RUN(runner->job);
}

/* The jobs that run together come first, so that they also share each library's first use. */
static void check_together_as_alone(const char *const (*kinds)[3], size_t n_kinds)
{
    enum { COPIES = 2 };
    const Spectra *spectra = make_spectra();
    Runner *runners = test_memory(COPIES * n_kinds, sizeof *runners);
    for (size_t i = 0; i < COPIES * n_kinds; i++) {
        runners[i].job = on_spectra(kinds[i / COPIES][0], kinds[i / COPIES][1], spectra);
        periastron_set(runners[i].job, "nthreads", "2");
        CHECK(thread_start(&runners[i].thread, run_job, &runners[i]));
    }
    for (size_t i = 0; i < COPIES * n_kinds; i++)
        thread_join(&runners[i].thread);
    CHECK(runners[0].n_entries > 0);
    for (size_t k = 0; k < n_kinds; k++) {
        PeriastronJob *alone = on_spectra(kinds[k][0], kinds[k][1], spectra);
        CHECK_RUN(alone);
        for (size_t i = COPIES * k; i < COPIES * (k + 1); i++) {
            check_same_table(alone, runners[i].job, kinds[k][2]);
            periastron_free(runners[i].job);
        }
        periastron_free(alone);
    }
}

TEST(library_gives_the_same_tables_on_several_threads)
{
    static const char *const kinds[][3] = {{"search", "dm=0:60:60 fold=1 engine=cpu", "candidates"},
                                           {"dedisperse", "dm=0:99 engine=cpu", "series"},
                                           {"fold", "dm=60 frequency=23.7", "fit"}};
    check_together_as_alone(kinds, COUNT_OF(kinds));
}

TEST(long_opencl_library_jobs_share_a_device_and_clfft)
{
    static const char *const kinds[][3] = {
        {"search", "dm=0:120:20 no-orbits fold=0 engine=opencl no-fallback kernels=clfft",
         "candidates"},
        {"search", "dm=60 no-orbits fold=0 engine=opencl no-fallback kernels=clfft", "candidates"}};
    check_together_as_alone(kinds, COUNT_OF(kinds));
}

static void callers_handler(const char *reason, const char *file, int line, int code)
{
    (void)reason, (void)file, (void)line, (void)code;
}

TEST(library_neither_heeds_nor_changes_the_callers_modes)
{
    const float *series = make_series();
    gsl_set_error_handler(callers_handler);
    const char *comma_locale = getenv("PERIASTRON_COMMA_LOCALE");
    CHECK(!comma_locale || setlocale(LC_ALL, comma_locale));
    PeriastronJob *jobs[2];
    for (int i = 0; i < 2; i++) {
        const int rounding = i == 0 ? FE_UPWARD : FE_TONEAREST;
        fesetround(rounding);
        jobs[i] = on_series("fold", "frequency=23.7", series);
        CHECK_RUN(jobs[i]);
        CHECK(fegetround() == rounding);
    }
    CHECK(gsl_set_error_handler_off() == callers_handler);
    CHECK(strstr(periastron_text(jobs[0], "summary"), " 23.") &&
          strstr(periastron_text(jobs[0], "ephemeris"), " 23."));
    CHECK(*localeconv()->decimal_point == (comma_locale ? ',' : '.'));
    check_same_table(jobs[0], jobs[1], "fit");
    periastron_free(jobs[0]);
    periastron_free(jobs[1]);
}
