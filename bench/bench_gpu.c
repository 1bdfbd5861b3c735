/* Times each kernel of one variant on noise, after checking the variant against the CPU.
 *
 *     bench_gpu VARIANT [SAMPLES [PADDING [BITS [LAUNCH [BUILD_OPTIONS]]]]]
 *
 * BITS is 16 or 32. The last two are for trying out changes. */
#include "base/memory.h"
#include "base/parse.h"
#include "model/circular.h"
#include "model/series.h"
#include "model/statistics.h"
#include "os/thread.h"
#include "screen/canary.h"
#include "screen/gpu/gpu_engine.h"
#include "with_threads.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>

static const double SAMPLE_TIME_S = 65.476e-6, STAGE_TIMING_S = 0.05;

typedef struct {
    Variant variant;
    uint32_t n_samples, bits, launch_templates;
    SearchSettings settings;
} Request;

static Status parse_request(Request *request, int argc, char **argv, Error *err)
{
    const Variant *variant;
    TRY(variant_find(&variant, argc > 1 ? argv[1] : "portable", err));
    *request = (Request){
        *variant, 1 << 22, 16, MAX_LAUNCH_TEMPLATES, {400, 0.08, 3, 1000, NOISE_RUNNING_MEDIAN, 0}};
    if (argc > 2)
        TRY(parse_count(&request->n_samples, argv[2], "SAMPLES", 4096, MAX_SAMPLES, err));
    if (argc > 3)
        TRY(parse_real(&request->settings.padding, argv[3], "PADDING", 1, 10, err));
    if (argc > 4)
        TRY(parse_count(&request->bits, argv[4], "BITS", 16, 32, err));
    if (argc > 5)
        TRY(parse_count(&request->launch_templates, argv[5], "LAUNCH", 1, 64, err));
    if (argc > 6)
        request->variant.options = argv[6];
    return STATUS_OK;
}

static Status make_noise(ScreenSeries *series, const Request *request, Error *err)
{
    const uint32_t n_samples = request->n_samples;
    TRY(geometry_init(&series->geometry, &request->settings, n_samples, SAMPLE_TIME_S, err));
    double *samples = allocate_large(n_samples, sizeof *samples, err);
    if (!(series->samples = samples))
        return STATUS_NO_MEMORY;
    gsl_rng *generator = gsl_rng_alloc(gsl_rng_taus2);
    double sum = 0;
    for (uint32_t i = 0; i < n_samples; i++)
        sum += samples[i] = gsl_ran_gaussian_ziggurat(generator, 1);
    for (uint32_t i = 0; i < n_samples; i++)
        samples[i] -= sum / n_samples;
    gsl_rng_free(generator);
    series->scale = sqrt((double)series->geometry.padded_length / n_samples);
    return STATUS_OK;
}

static Template nth_orbit(size_t n)
{
    return circular_template(700 + 30 * (float)n, 0.12F, 0.4F * (float)n);
}

static Status check_answer(Engine *engine, const ScreenSeries *series, ScreenBatch *batch,
                           Error *err)
{
    static Canary canary;
    const Template orbit = nth_orbit(1);
    TRY(canary_make(&canary, series, &orbit, batch, with_threads(1), err));
    for (batch->n_items = 0; batch->n_items < engine->granule; batch->n_items++)
        batch->items[batch->n_items] = canary.item;
    TRY(engine->start(engine, batch, err));
    TRY(engine->finish(engine, batch, err));
    return canary_check(&canary, batch, (uint32_t)batch->n_items - 1,
                        margin_for(engine->precision, batch->peak_power), err);
}

static Status print_stages(Engine *engine, const Geometry *geometry, const Request *request,
                           ScreenBatch *batch, Error *err)
{
    const float chance = single_bin_chance(request->settings.false_alarm, geometry->n_bins);
    for (size_t i = 0; i < batch->n_items; i++) {
        const Template orbit = nth_orbit(i);
        batch->items[i].resampler = resampler_make(&orbit, geometry);
        for (uint32_t level = 0; level < N_LEVELS; level++)
            batch->items[i].floors[level] = (float)sum_at_chance(chance, level);
    }
    StageTimes times;
    TRY(gpu_engine_time_stages(&times, engine, batch, STAGE_TIMING_S, err));
    double total_s = 0;
    for (size_t s = 0; s < times.count; s++) {
        printf("%s=%.2f ", times.names[s], 1e6 * times.seconds[s]);
        total_s += times.seconds[s];
    }
    printf("total=%.2f\n", 1e6 * total_s);
    return STATUS_OK;
}

static Status measure(Session *session, const ScreenSeries *series, const Request *request,
                      Error *err)
{
    static ScreenBatch batch;
    Layout layout;
    Engine *engine;
    TRY(session_wait(session, err));
    TRY(layout_plan(&layout, &request->variant, &series->geometry,
                    request->bits == 16 ? PRECISION_COARSE : PRECISION_FINE, session->device,
                    &(LayoutLimits){.most_launch_templates = request->launch_templates}, err));
    TRY(gpu_engine_open(&engine, session, &layout, series, with_threads(thread_count_available()),
                        err));
    Status status = check_answer(engine, series, &batch, err);
    if (status == STATUS_OK)
        status = print_stages(engine, &series->geometry, request, &batch, err);
    engine->close(engine);
    return status;
}

int main(int argc, char **argv)
{
    Error err;
    Request request;
    ScreenSeries series = {0};
    Session *session = NULL;
    Status status = console_open(&err);
    if (status == STATUS_OK)
        status = parse_request(&request, argc, argv, &err);
    if (status == STATUS_OK)
        status = session_open(&session, &(DeviceRequest){.number = -1}, NULL, &console, &err);
    if (status == STATUS_OK)
        status = make_noise(&series, &request, &err);
    if (status == STATUS_OK)
        status = measure(session, &series, &request, &err);
    session_close(session);
    free_large((void *)series.samples);
    if (status != STATUS_OK)
        fprintf(stderr, "bench_gpu: %s\n", err.text);
    return status != STATUS_OK;
}
