#include "check.h"
#include "fold/sums.h"
#include "model/circular.h"
#include "test_beam.h"
#include "test_device.h"

typedef struct {
    uint32_t n_channels;
    size_t n_samples, longest_part;
    double frequency_hz, dm, removed_dm, omega_rad_s;
} Shape;

static const Shape shapes[] = {
    {77, 5003, 5003, 41.7, 60, 0, 1},
    {77, 5003, 2048, 41.7, 600, 0, 1},
    /* More was removed than the model has, so the delays are negative. */
    {33, 5003, 1024, 23.1, 60, 400, 1},
    /* One slice, and runs of the greatest length. */
    {3, 9001, 4096, 2.3, 0, 0, 0.01},
    /* So sharp a bend that the runs need more than one launch. */
    {2, 9001, 9001, 7000, 30, 0, 5e4},
};

/* Claims that the levels add up to `excess` more than they do. */
static Status fold_both_ways(const Shape *shape, Session *session, int excess)
{
    Observation band = test_band(shape->n_channels, 1490, 100, shape->n_samples);
    band.dm = shape->removed_dm;
    const double omega = shape->omega_rad_s;
    const SpinModel model = {shape->frequency_hz, 0.3,
                             circular_orbit_at_omega(omega, 0.9 * MAX_ORBIT_SPEED / omega, 1),
                             shape->dm};
    /* What lies in the margins belongs to other parts. */
    const TestBeam beam = {&band, test_levels(&band), 77, 301, shape->longest_part};
    FoldCube cube;
    FoldSums on_cpu, on_gpu;
    CHECK_OK(fold_cube_init(&cube, &band, &model, NULL, &test_error));
    CHECK_OK(fold_sums_init(&on_cpu, &cube, &test_error));
    CHECK_OK(fold_sums_init(&on_gpu, &cube, &test_error));
    GpuFolder *folder = NULL;
    Status status = STATUS_OK;
    for (size_t first = 0; status == STATUS_OK && first < band.n_samples;
         first += beam.longest_part) {
        Part part = test_part(&beam, first);
        CHECK_OK(fold_on_cpu(&on_cpu, 1, &part, test_threads(2), &test_error));
        part = test_part_on_device(&beam, first, session);
        part.total += excess;
        if (!folder)
            CHECK_OK(gpu_folder_open(&folder, &part.window, &test_error));
        status = fold_on_gpu(folder, &on_gpu, &part, &test_error);
        kit_close(part.window.kit);
    }
    /* The planes before and after the slices are only for the device's check. */
    size_t n_filled = 0;
    for (size_t i = fold_plane_size(&cube); i < (cube.n_slices + 1) * fold_plane_size(&cube); i++) {
        CHECK_THAT(on_gpu.totals[i] == on_cpu.totals[i], "sum %zu at %g Hz", i, model.frequency_hz);
        n_filled += on_cpu.totals[i] != 0;
    }
    CHECK(n_filled >= cube.n_slices * FOLD_BINS);
    gpu_folder_close(folder);
    fold_sums_free(&on_cpu);
    fold_sums_free(&on_gpu);
    fold_cube_free(&cube);
    return status;
}

TEST(opencl_fold_matches_the_cpus_whole_and_in_parts)
{
    Session *session = test_session();
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        CHECK_OK(fold_both_ways(&shapes[i], session, 0));
    session_close(session);
}

TEST(opencl_fold_notices_one_level_too_few)
{
    Session *session = test_session();
    CHECK(fold_both_ways(&shapes[3], session, 1) == STATUS_WRONG_ANSWER);
    session_close(session);
}

/* Short enough for Oclgrind. */
TEST(long_opencl_beam_in_brief_is_folded)
{
    Session *session = test_session();
    CHECK_OK(fold_both_ways(&(Shape){3, 5003, 4096, 7.3, 90, 0, 0.01}, session, 0));
    session_close(session);
}
