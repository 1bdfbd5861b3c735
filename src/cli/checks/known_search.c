#include "cli/checks/known_search.h"

#include "base/memory.h"
#include "formats/result_file.h"
#include "model/circular.h"

#include <math.h>

enum { N_SAMPLES = 100000, PADDED_LENGTH = 3 << 18, N_TEMPLATES = 12, PULSAR_TEMPLATE = 7 };

static const double SAMPLE_TIME_S = 128e-6, SPIN_HZ = 173.3, DUTY_CYCLE = 0.1, PULSE_HEIGHT = 0.25;

static Template nth_template(size_t number)
{
    const float step = (float)number;
    return circular_template(40 + 2 * step, step / 512, step / 2);
}

/* Whole numbers and a square pulse, so that no maths library's last digit can reach a sample. */
static Status make_series(Series *series, Error *err)
{
    *series = (Series){allocate_large(N_SAMPLES, sizeof(float), err), N_SAMPLES, SAMPLE_TIME_S};
    if (!series->samples)
        return STATUS_NO_MEMORY;
    const Template orbit = nth_template(PULSAR_TEMPLATE);
    uint64_t state = 1;
    for (size_t i = 0; i < N_SAMPLES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const int noise = __builtin_popcountll(state >> 52);
        const double time_s = (double)i * SAMPLE_TIME_S;
        const double turns = SPIN_HZ * (time_s + orbit_lead_s(&orbit, time_s));
        series->samples[i] = (float)(noise + (turns - floor(turns) < DUTY_CYCLE) * PULSE_HEIGHT);
    }
    return STATUS_OK;
}

static Status search_job(RowList *rows, SearchJob *job, const EngineOptions *options,
                         const Caller *caller, Error *err)
{
    Searcher *searcher;
    TRY(searcher_open(&searcher, options, caller, err));
    Bank bank = {0};
    Status status = STATUS_OK;
    for (size_t t = 0; t < N_TEMPLATES && status == STATUS_OK; t++) {
        const Template orbit = nth_template(t);
        status = bank_add(&bank, &orbit, err);
    }
    if (status == STATUS_OK)
        status = searcher_search(searcher, job, &bank, NULL, NULL, rows, err);
    bank_free(&bank);
    searcher_close(searcher);
    return status;
}

Status known_search_run(RowList *rows, const EngineOptions *options, const Caller *caller,
                        Error *err)
{
    /* The threshold is low enough for noise to fill the list, from every part of the spectrum. */
    const SearchSettings settings = {.f0_hz = 400,
                                     .false_alarm = 0.9999,
                                     .box = 1000,
                                     .noise = NOISE_RUNNING_MEDIAN,
                                     .padded_length = PADDED_LENGTH};
    ZapRange hum = {59.5, 60.5};
    SearchJob job = {.settings = settings, .zaps = &(ZapList){&hum, 1}};
    TRY(make_series(&job.series, err));
    const Status status = search_job(rows, &job, options, caller, err);
    free_large(job.series.samples);
    return status;
}

Status known_search_check(const RowList *rows, Error *err)
{
    const Row *best = &rows->rows[0];
    const Template planted = nth_template(PULSAR_TEMPLATE);
    if (rows->count == 0 || !orbits_are_equal(&best->orbit, &planted) ||
        fabs(best->frequency_hz - SPIN_HZ) > 1 / (PADDED_LENGTH * SAMPLE_TIME_S))
        return fail(err, STATUS_WRONG_ANSWER, "the planted pulsar was not found");
    if (rows_digest(rows) != KNOWN_SEARCH_DIGEST)
        return fail(err, STATUS_WRONG_ANSWER, "the digest is %08x, not %08x", rows_digest(rows),
                    KNOWN_SEARCH_DIGEST);
    return STATUS_OK;
}
