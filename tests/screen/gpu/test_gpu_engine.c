#include "check.h"
#include "engine_check.h"
#include "model/eccentric.h"
#include "screen/gpu/gpu_engine.h"
#include "test_device.h"

#include <stdio.h>

typedef struct {
    uint32_t n_samples, padded_length, edge;
    SeriesKind kind;
} Shape;

static void check_shape(Session *session, const Variant *variant, Precision precision, Shape shape,
                        size_t n_orbits)
{
    const ScreenSeries series =
        test_series(shape.kind, shape.n_samples, shape.padded_length, shape.edge);
    Template orbits[N_TEST_ORBITS];
    test_orbits(orbits, &series.geometry);
    Device device = *session->device;
    device.is_gpu = true; /* Else a CPU device would never be given float16. */
    Layout layout;
    Engine *engine;
    CHECK_OK(layout_plan(&layout, variant, &series.geometry, precision, &device,
                         &(LayoutLimits){.most_launch_templates = 3}, &test_error));
    CHECK_OK(gpu_engine_open(&engine, session, &layout, &series, test_threads(2), &test_error));
    const double share = check_engine(engine, &series, orbits + (n_orbits == 1), n_orbits);
    printf("%s, float%zu, N %u, M %u: the largest error is %.2f of the margin\n", variant->name,
           8 * layout.value_bytes, shape.n_samples, shape.padded_length, share);
    if (shape.kind != SERIES_RED && n_orbits == N_TEST_ORBITS) {
        Template eccentric[3];
        for (size_t k = 0; k < COUNT_OF(eccentric); k++)
            eccentric[k] = eccentric_orbit(&orbits[k], (Ellipse){0.375 * (double)k, 2});
        check_engine(engine, &series, eccentric, COUNT_OF(eccentric));
    }
    if (shape.padded_length <= 1 << 18)
        check_engine_overflow(engine, &series, &orbits[1]);
    engine->close(engine);
}

static void check_shapes(int variant, Precision precision, const Shape *shapes, size_t n_shapes,
                         size_t n_orbits)
{
    Session *session = test_session();
    if (variant_check(&variants[variant], session->device, &test_error) != STATUS_OK)
        test_skip(test_error.text);
    for (size_t s = 0; s < n_shapes; s++)
        check_shape(session, &variants[variant], precision, shapes[s], n_orbits);
    session_close(session);
}

/* These all share one program, which is slow to build on a CPU. */
static const Shape short_shapes[] = {
    {50000, 1 << 17, 500, SERIES_NOISE},
    {100001, 3 << 17, 0, SERIES_BRIGHT},
    {8192, 3 << 13, 1, SERIES_RED},
    {700, 1024, 0, SERIES_NOISE},
    {5, 6, 0, SERIES_NOISE},
};

/* Every depth of column, full and not, with and without wraps. */
static const Shape long_shapes[] = {
    {1 << 18, 1 << 18, 500, SERIES_RED},    {1 << 19, 3 << 19, 1, SERIES_BRIGHT},
    {999999, 1 << 20, 0, SERIES_NOISE},     {3 << 20, 3 << 21, 250, SERIES_BRIGHT},
    {1 << 22, 3 << 22, 500, SERIES_BRIGHT}, {5000000, 1 << 23, 500, SERIES_RED},
};

TEST(opencl_coarse_kernels_match_the_twins)
{
    check_shapes(VARIANT_PORTABLE, PRECISION_COARSE, short_shapes, 2, 5);
}

TEST(opencl_fine_kernels_match_the_twins)
{
    check_shapes(VARIANT_PORTABLE, PRECISION_FINE, short_shapes, COUNT_OF(short_shapes), 5);
}

TEST(opencl_lean_kernels_match_the_twins)
{
    check_shapes(VARIANT_LEAN, PRECISION_FINE, short_shapes + 1, 1, 2);
}

TEST(long_opencl_lean_kernels_at_every_depth)
{
    check_shapes(VARIANT_LEAN, PRECISION_COARSE, long_shapes, COUNT_OF(long_shapes), 1);
}

TEST(long_opencl_clfft_matches_the_twins)
{
    static const Shape shapes[] = {{3000, 7 << 9, 0, SERIES_RED}, {2000, 3375, 3, SERIES_NOISE}};
    check_shapes(VARIANT_CLFFT, PRECISION_FINE, shapes, COUNT_OF(shapes), 5);
}

TEST(long_opencl_portable_kernels_at_every_depth)
{
    check_shapes(VARIANT_PORTABLE, PRECISION_COARSE, long_shapes, COUNT_OF(long_shapes), 2);
}

TEST(long_opencl_wide_kernels_at_every_depth)
{
    check_shapes(VARIANT_WIDE, PRECISION_FINE, long_shapes, COUNT_OF(long_shapes), 1);
}

TEST(long_opencl_clfft_at_large_lengths)
{
    static const Shape shapes[] = {{1 << 18, 5 << 17, 500, SERIES_BRIGHT},
                                   {1 << 22, 3 << 22, 500, SERIES_BRIGHT}};
    check_shapes(VARIANT_CLFFT, PRECISION_FINE, shapes, COUNT_OF(shapes), 1);
}

TEST(long_opencl_past_two_to_the_24_samples)
{
    static const Shape shape = {17000000, 3 << 23, 500, SERIES_NOISE};
    check_shapes(VARIANT_PORTABLE, PRECISION_COARSE, &shape, 1, 1);
}
