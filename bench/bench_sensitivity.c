/* Injects pulsars into a work unit, searches with two banks, sifts, and says which were found.
 * part_sensitivity.py runs it and explains the method. */

#include "bank/coverage.h"
#include "base/caller.h"
#include "base/memory.h"
#include "base/parse.h"
#include "cli/command.h"
#include "formats/bank_file.h"
#include "formats/workunit.h"
#include "formats/zap_file.h"
#include "os/thread.h"
#include "search/search.h"
#include "sift/sift.h"
#include "simulate/inject.h"
#include "with_threads.h"

#include <fftw3.h>
#include <gsl/gsl_errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { N_BANKS = 2, MAX_NEAREST = 256 };

/* Each run has one pulsar of each strength. That of strength 0 shows up any false find. */
static const double strengths[] = {0, 10, 11, 12, 13, 15, 18};
enum { N_PULSARS = COUNT_OF(strengths) };

static const double LOWEST_SPIN_HZ = 50, DUTY_CYCLE = 0.1;
static const SearchSettings PRODUCTION = {
    .f0_hz = 400, .false_alarm = 0.08, .padding = 3, .box = 1000, .noise = NOISE_RUNNING_MEDIAN};

typedef struct {
    Series noise;
    float sigma;
    ZapList zaps;
    Bank banks[N_BANKS];
    PointTree trees[N_BANKS];
    OrbitMap map;
    Searcher *searcher;
    uint32_t n_runs, n_nearest; /* With n_nearest 0, whole banks are searched. */
} Bench;

static Status inject_and_prepare(PreparedSeries *prepared, const Bench *bench,
                                 const SimulatedPulsar *pulsars, Error *err)
{
    Series series = bench->noise;
    series.samples = allocate_large(series.n_samples, sizeof(float), err);
    if (!series.samples)
        return STATUS_NO_MEMORY;
    memcpy(series.samples, bench->noise.samples, series.n_samples * sizeof(float));
    const Observation observation = {.sample_time_s = series.sample_time_s,
                                     .n_samples = series.n_samples,
                                     .n_channels = 1,
                                     .is_series = true};
    for (size_t i = 0; i < N_PULSARS; i++) {
        PulseTrain train;
        const Status status = pulse_train_make(&train, &pulsars[i], &observation, err);
        if (status != STATUS_OK) {
            free_large(series.samples);
            return status;
        }
        pulse_train_add(&train, 0, 0, series.n_samples, bench->sigma, series.samples, 1);
        pulse_train_free(&train);
    }
    return prepare_series(prepared, &series, 0, &PRODUCTION, &bench->zaps,
                          with_threads(thread_count_available()), err);
}

static bool is_found(const SourceList *list, const SimulatedPulsar *pulsar, double duration_s)
{
    const double gain_s =
        orbit_lead_s(&pulsar->orbit, duration_s) - orbit_lead_s(&pulsar->orbit, 0);
    const double observed_hz = pulsar->spin_hz * (1 + gain_s / duration_s);
    for (size_t i = 0; i < list->count; i++)
        if (list->sources[i].significance >= SIGNIFICANT &&
            fabs(list->sources[i].observed_frequency_hz / observed_hz - 1) < 2e-4)
            return true;
    return false;
}

static Status search_with(const Bench *bench, int which, const PreparedSeries *prepared,
                          const float *point, const SimulatedPulsar *pulsars, Error *err)
{
    const Bank *whole = &bench->banks[which];
    Neighbour near[MAX_NEAREST];
    const size_t n_near =
        bench->n_nearest > 0
            ? point_tree_nearest(&bench->trees[which], point, INFINITY, near, bench->n_nearest)
            : 0;
    Bank nearest = {0};
    Status status = STATUS_OK;
    for (size_t i = 0; i < n_near && status == STATUS_OK; i++) {
        const Template orbit = bank_template(whole, near[i].index);
        status = bank_add(&nearest, &orbit, err);
    }
    SiftInput input = {.name = "injected"};
    const RowList *rows = &input.result.rows;
    if (status == STATUS_OK)
        status = searcher_run(bench->searcher, prepared, n_near > 0 ? &nearest : whole, NULL,
                              &(SearchHost){0}, &input.result.rows, err);
    bank_free(&nearest);
    TRY(status);
    result_facts_describe_search(&input.result.facts, &prepared->geometry, whole->count);
    SourceList list;
    TRY(sift(&list, &input, 1, NULL, err));
    const bool is_crowded = rows->count == MAX_ROWS && rows->rows[MAX_ROWS - 1].significance >=
                                                           log10(list.n_sums) + SIGNIFICANT;
    for (size_t i = 0; i < N_PULSARS; i++)
        printf("%d %g %d %d\n", which, pulsars[i].snr,
               is_found(&list, &pulsars[i], bench->map.space.duration_s), is_crowded);
    source_list_free(&list);
    return STATUS_OK;
}

static Status run_once(const Bench *bench, uint32_t run, Error *err)
{
    uint64_t state = random_state(0, run);
    float point[MAX_MAP_DIMS];
    const TestSignal signal = orbit_map_draw(&bench->map, &state, point);
    const Template orbit = template_of_wave(&bench->map.space, &signal.wave);
    SimulatedPulsar pulsars[N_PULSARS];
    for (size_t i = 0; i < N_PULSARS; i++)
        pulsars[i] = (SimulatedPulsar){
            .spin_hz = LOWEST_SPIN_HZ + (PRODUCTION.f0_hz - LOWEST_SPIN_HZ) * random_share(&state),
            .orbit = orbit,
            .duty_cycle = DUTY_CYCLE,
            .snr = strengths[i],
        };
    PreparedSeries prepared = {0};
    Status status = inject_and_prepare(&prepared, bench, pulsars, err);
    for (int which = 0; which < N_BANKS && status == STATUS_OK; which++)
        status = search_with(bench, which, &prepared, point, pulsars, err);
    prepared_series_free(&prepared);
    return status;
}

static Status run_all(Bench *bench, int argc, char **argv, Error *err)
{
    if (argc != 7)
        return fail(err, STATUS_BAD_VALUE, "usage: %s WORKUNIT ZAPS BANK BANK RUNS NEAREST",
                    argv[0]);
    TRY(parse_count(&bench->n_runs, argv[5], "RUNS", 1, UINT32_MAX, err));
    TRY(parse_count(&bench->n_nearest, argv[6], "NEAREST", 0, MAX_NEAREST, err));
    WorkunitHeader header;
    TRY(workunit_read(&header, &bench->noise, argv[1], &console, err));
    bench->sigma = (float)series_white_sigma(&bench->noise);
    TRY(zap_list_read(&bench->zaps, argv[2], &console, err));
    OrbitSpace space = DEFAULT_ORBIT_SPACE;
    space.duration_s = bench->noise.n_samples * bench->noise.sample_time_s;
    TRY(orbit_map_init(&bench->map, &space, err));
    for (int which = 0; which < N_BANKS; which++) {
        TRY(bank_read(&bench->banks[which], argv[3 + which], &console, err));
        TRY(bank_index(&bench->trees[which], &bench->banks[which], &bench->map, err));
    }
    /* A few templates do not repay a device's start. */
    const EngineOptions options = {.engine = bench->n_nearest ? ENGINE_CPU : ENGINE_AUTO,
                                   .device_number = -1};
    TRY(searcher_open(&bench->searcher, &options, &console, err));
    for (uint32_t run = 0; run < bench->n_runs; run++)
        TRY(run_once(bench, run, err));
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    console_set_level(LOG_WARN);
    Error err;
    Bench bench = {0};
    Status status = console_open(&err);
    if (status == STATUS_OK)
        status = run_all(&bench, argc, argv, &err);
    searcher_close(bench.searcher);
    for (int which = 0; which < N_BANKS; which++) {
        bank_free(&bench.banks[which]);
        point_tree_free(&bench.trees[which]);
    }
    orbit_map_free(&bench.map);
    free(bench.zaps.ranges);
    free_large(bench.noise.samples);
    return command_finish(status, &err);
}
