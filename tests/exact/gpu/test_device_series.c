/* Whitening and the finalists' sums on a device, against the host's. */
#include "base/memory.h"
#include "check.h"
#include "exact/gpu/device_series.h"
#include "exact/whiten.h"
#include "model/circular.h"
#include "test_device.h"

#include <stdio.h>
#include <string.h>

typedef enum { WHITE, RED, CONSTANT, FEW_LEVELS, SPIKE, SQUARE_WAVE } Kind;
enum { BY_CURVE = UINT32_MAX };

typedef struct {
    Kind kind;
    uint32_t n_samples, padded_length, box;
} Shape;

typedef struct {
    SearchSettings settings;
    Geometry geometry;
    float *samples;
    ZapList zaps;
} Case;

static float sample_of(Kind kind, uint32_t i, double *walk)
{
    *walk += 0.05 * test_gaussian();
    const double noise = test_gaussian();
    const double samples[] = {noise, 300 + *walk + noise, 3.7, rint(7 + noise), i == 77, i & 16};
    return (float)samples[kind];
}

/* The padded series lasts a second, so a frequency is its bin. */
static Case make_case(Shape shape)
{
    const uint32_t length = shape.padded_length;
    const bool by_curve = shape.box == BY_CURVE;
    Case made = {.settings = {.f0_hz = 1,
                              .box = by_curve ? 12 : shape.box,
                              .noise = by_curve ? NOISE_SMOOTH_CURVE : NOISE_RUNNING_MEDIAN,
                              .padded_length = length},
                 .samples = test_memory(shape.n_samples, sizeof(float))};
    CHECK_OK(
        geometry_init(&made.geometry, &made.settings, shape.n_samples, 1.0 / length, &test_error));
    double walk = 0;
    for (uint32_t i = 0; i < shape.n_samples; i++)
        made.samples[i] = sample_of(shape.kind, i, &walk);
    /* Past either end, overlapping, touching, reversed and out of the band. */
    const ZapRange ranges[] = {{0.49 * length, 0.55 * length},
                               {0.1 * length, 0.11 * length},
                               {-3, 2},
                               {0.105 * length, 0.12 * length},
                               {40, 41},
                               {42, 42},
                               {90, 80},
                               {0.7 * length, 0.71 * length}};
    made.zaps = (ZapList){memcpy(test_memory(1, sizeof ranges), ranges, sizeof ranges),
                          shape.n_samples % 2 ? 0 : COUNT_OF(ranges)};
    return made;
}

static Session *session_with_doubles(void)
{
    Session *session = test_session();
    if (!session->device->has_doubles)
        test_skip("the device has no double precision");
    return session;
}

/* The smooth curve's samples lie in another kit, behind a few others. */
static DeviceSeries *whiten_on_device(double *energy, Session *session, const Case *input)
{
    enum { FIRST_SAMPLE = 3 };
    const Geometry *geometry = &input->geometry;
    const bool uploads = input->settings.noise == NOISE_RUNNING_MEDIAN;
    ZapSpans zaps = {0};
    CHECK_OK(zap_spans_update(&zaps, &input->zaps, whitening_length(geometry, &input->settings),
                              geometry->sample_time_s, &test_error));
    WhiteningInput source = {uploads ? input->samples : NULL, NULL, FIRST_SAMPLE, &input->settings,
                             &zaps};
    float *held = test_memory(FIRST_SAMPLE + geometry->n_samples, sizeof *held);
    memcpy(held + FIRST_SAMPLE, input->samples, geometry->n_samples * sizeof *held);
    Kit *holder;
    CHECK_OK(test_kit_holding(&holder, &source.buffer, session, held,
                              FIRST_SAMPLE + geometry->n_samples));

    CHECK(exact_plan_is_usual(geometry, &input->settings, uploads));
    const ExactPlan plan = exact_plan_make(geometry, &input->settings, &zaps, uploads);
    DeviceSeries *series;
    CHECK_OK(device_series_open(&series, session, &plan, &test_error));
    CHECK(device_series_kit(series)->n_bytes <= plan.total_bytes);
    /* Each time the host checks another spot. */
    for (int round = 0; round < (plan.length < 1 << 18 ? 4 : 1); round++)
        CHECK_OK(device_series_whiten(series, energy, &source, &test_error));
    kit_close(holder);
    zap_spans_free(&zaps);
    return series;
}

static double *whiten_on_host(const Case *input)
{
    const uint32_t n_samples = input->geometry.n_samples;
    Series series = {allocate_large(n_samples, sizeof(float), &test_error), n_samples, 1};
    CHECK(series.samples);
    memcpy(series.samples, input->samples, n_samples * sizeof(float));
    double *whitened;
    CHECK_OK(whiten_series(&whitened, &series, &input->geometry, &input->settings, &input->zaps,
                           &test_caller, &test_error));
    return whitened;
}

static void check_whitening(Session *session, Shape shape)
{
    const Case input = make_case(shape);
    double energy, *found, *expected = whiten_on_host(&input);
    DeviceSeries *series = whiten_on_device(&energy, session, &input);
    CHECK_OK(device_series_download(series, &found, &test_error));
    device_series_close(series);
    double mean = 0, squares = 0, centred_squares = 0, worst = 0;
    for (uint32_t i = 0; i < shape.n_samples; i++)
        mean += expected[i] / shape.n_samples;
    for (uint32_t i = 0; i < shape.n_samples; i++) {
        squares += expected[i] * expected[i];
        centred_squares += (expected[i] - mean) * (expected[i] - mean);
        worst = fmax(worst, fabs(found[i] - (expected[i] - mean)));
    }
    const double rms = sqrt(squares / shape.n_samples);
    printf("kind %d, N %u, M %u, box %d: %.1e of the rms at worst\n", shape.kind, shape.n_samples,
           shape.padded_length, (int)shape.box, rms > 0 ? worst / rms : worst);
    /* Each FFT's rounding is a share of the strongest bins, which whitening takes away. */
    CHECK(worst <= (shape.kind == WHITE ? 1e-13 : 1e-11) * rms);
    CHECK_CLOSE(energy, centred_squares, 1e-10 * squares);
    free_large(found);
    free_large(expected);
}

static void check_shapes(const Shape *shapes, size_t n_shapes)
{
    Session *session = session_with_doubles();
    for (size_t s = 0; s < n_shapes; s++)
        check_whitening(session, shapes[s]);
    session_close(session);
}

/* The second orbit gets most_bins, which may take an FFT or two. */
static void check_powers(Session *session, Shape shape, const Template *orbits, size_t n_orbits,
                         size_t most_bins)
{
    static const size_t counts[] = {5, 1, 16, 17, 33};
    const Case input = make_case(shape);
    const Geometry *geometry = &input.geometry;
    double energy, *samples;
    DeviceSeries *series = whiten_on_device(&energy, session, &input);
    CHECK_OK(device_series_download(series, &samples, &test_error));
    BinRequest *requests = test_memory(n_orbits, sizeof *requests);
    for (size_t r = 0; r < n_orbits; r++) {
        const size_t count = r == 1 ? most_bins : counts[r % COUNT_OF(counts)];
        uint32_t *bins = test_memory(count, sizeof *bins);
        for (uint32_t b = 0; b < count; b++)
            bins[b] = (b == 1             ? geometry->n_bins - 1
                       : b == 2 || b == 3 ? b - 2
                                          : test_random()) %
                      geometry->n_bins;
        requests[r] = (BinRequest){resampler_make(&orbits[r], geometry), bins, count,
                                   test_memory(count, sizeof(double))};
    }
    CHECK_OK(device_series_powers(series, requests, n_orbits, &test_error));
    const double rms = sqrt(energy / geometry->padded_length);
    double worst = 0;
    for (const BinRequest *request = requests; request < requests + n_orbits; request++) {
        double *expected = test_memory(request->n_bins, sizeof *expected);
        CHECK_OK(exact_bin_powers(expected, request->bins, request->n_bins, samples,
                                  &request->resampler, geometry, &test_caller, &test_error));
        for (size_t b = 0; b < request->n_bins; b++) {
            CHECK_CLOSE(sqrt(request->powers[b]), sqrt(expected[b]), 5e-14 * rms);
            worst = fmax(worst, fabs(sqrt(request->powers[b]) - sqrt(expected[b])));
        }
    }
    printf("N %u: amplitudes are %.1e of the rms apart at worst\n", shape.n_samples, worst / rms);
    free_large(samples);
    device_series_close(series);
}

/* One test, since the program takes a CPU's driver seconds to build. */
TEST(opencl_doubles_match_the_host)
{
    static const Shape shapes[] = {
        /* Every mix of radices. */
        {WHITE, 256, 256, 9},
        {WHITE, 300, 384, 10},
        {RED, 511, 512, 1},
        {WHITE, 700, 768, 2},
        {RED, 1000, 1024, 513 - 3},
        {WHITE, 1001, 1536, 3},
        {RED, 20000, 3 << 14, 1000},
        {FEW_LEVELS, 1 << 14, 1 << 14, 1001},
        {WHITE, 9001, 1 << 14, MAX_DEVICE_BOX},
        {WHITE, 4096, 3 << 12, 0},
        {RED, 4096, 4096, 0},
        {CONSTANT, 4096, 4096, 100},
        {CONSTANT, 4095, 3 << 12, 100},
        {CONSTANT, 4096, 4096, 0},
        {SPIKE, 4096, 4096, 100},
        {SQUARE_WAVE, 4096, 4096, 11},
        {WHITE, 256, 512, BY_CURVE},
        {RED, 3001, 3 << 12, BY_CURVE},
        {RED, 200000, 1 << 19, BY_CURVE},
        {FEW_LEVELS, 1 << 15, 1 << 16, BY_CURVE},
        {CONSTANT, 5000, 1 << 14, BY_CURVE},
        {SPIKE, 1 << 13, 1 << 14, BY_CURVE},
    };
    check_shapes(shapes, COUNT_OF(shapes));

    /* More than one launch's worth, and orbits that run off the series' ends. */
    enum { N_ORBITS = 140 };
    Template orbits[N_ORBITS] = {{0}};
    for (size_t r = 1; r < N_ORBITS; r++)
        orbits[r] =
            circular_template(test_uniform(0.3, 3), test_uniform(0, 0.04), test_uniform(0, 6));
    Session *session = session_with_doubles();
    check_powers(session, (Shape){WHITE, 70001, 3 << 16, 100}, orbits, 5, 4200);
    check_powers(session, (Shape){RED, 300, 1001, BY_CURVE}, orbits, N_ORBITS, 300);
    session_close(session);
}

/* Short enough for Oclgrind, under which tests/faults runs it. */
TEST(long_opencl_doubles_in_brief)
{
    const Template orbits[] = {circular_template(1, 0.02, 1), circular_template(2, 0.01, 4)};
    Session *session = session_with_doubles();
    check_whitening(session, (Shape){RED, 700, 768, 10});
    check_powers(session, (Shape){RED, 300, 384, BY_CURVE}, orbits, COUNT_OF(orbits), 150);
    session_close(session);
}

TEST(long_opencl_doubles_at_production_size)
{
    static const Shape shapes[] = {{FEW_LEVELS, 1 << 22, 3 << 22, 1000},
                                   {RED, 1 << 22, 1 << 23, BY_CURVE}};
    check_shapes(shapes, COUNT_OF(shapes));
    const Template orbits[] = {circular_template(3, 4e-4, 1), circular_template(2, 0.02, 4)};
    Session *session = session_with_doubles();
    check_powers(session, shapes[0], orbits, COUNT_OF(orbits), 500);
    check_powers(session, (Shape){WHITE, 17000000, 3 << 23, BY_CURVE}, orbits, 2, 200);
    session_close(session);
}

TEST(unusual_series_are_left_to_the_host)
{
    static const Shape shapes[] = {{WHITE, 9000, 1 << 14, MAX_DEVICE_BOX + 1},
                                   {WHITE, 1000, 1024, 513},
                                   {WHITE, 1000, 1250, 10},
                                   {WHITE, 100, 128, BY_CURVE}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const Case input = make_case(shapes[s]);
        CHECK(!exact_plan_is_usual(&input.geometry, &input.settings, true));
    }
}
