#include "base/memory.h"
#include "check.h"
#include "dedisperse/sums.h"
#include "search/download.h"
#include "test_beam.h"
#include "test_device.h"

#include <stdlib.h>

typedef struct {
    uint32_t n_channels, factor;
    size_t n_samples, longest_part;
    DmRange range;
    size_t n_left_out; /* Trials at either end, so that groups are cut. */
} Shape;

static const Shape shapes[] = {
    {37, 1, 5003, 5003, {0, 40, 0.5}, 0},
    {37, 1, 5003, 1024, {0, 40, 0.5}, 3},
    {67, 2, 6001, 6001, {100, 400, 7}, 1},
    {67, 2, 6001, 2048, {100, 400, 7}, 0},
    {67, 8, 9007, 9007, {500, 900, 9}, 0},
    {67, 8, 9007, 2048, {500, 900, 9}, 2},
    /* The last part is too short for a sample of its own. */
    {19, 8, 4099, 2048, {500, 900, 25}, 0},
    {19, 256, 9007, 4096, {900, 990, 30}, 0},
    /* More groups than a round has, and more channels than a work group. */
    {301, 1, 1501, 1024, {0, 300, 13}, 0},
    {2, 1, 2049, 2049, {0, 0, 0}, 0},
};

typedef struct {
    Observation band;
    DmPlan trials;
    SubbandPlan plan;
    TestBeam beam;
    TrialRows rows;
} Case;

static void case_open(Case *self, const Shape *shape)
{
    self->band = test_band(shape->n_channels, 1490, 100, shape->n_samples);
    CHECK_OK(dm_plan_make(&self->trials, &shape->range, &self->band, 1, &test_error));
    CHECK_OK(subband_plan_make(&self->plan, self->trials, &self->band, shape->factor,
                               shape->n_channels > 256, &test_error));
    CHECK(self->plan.widest_move > 0 || self->plan.n_groups == self->trials.count);
    self->beam = (TestBeam){&self->band, test_levels(&self->band), (size_t)-self->plan.earliest,
                            (size_t)self->plan.latest, shape->longest_part};
    self->rows =
        (TrialRows){&self->plan, shape->n_left_out, self->trials.count - 2 * shape->n_left_out, 0,
                    shape->n_samples / shape->factor};
}

static void case_close(Case *self)
{
    subband_plan_free(&self->plan);
    free(self->trials.dms);
}

static size_t n_values(const Case *self)
{
    return self->rows.n_trials * self->rows.stride;
}

/* The plain twin: one channel, and one sample, at a time. */
static float *plain_sums(const Case *self)
{
    const SubbandPlan *plan = &self->plan;
    const size_t n_samples = self->band.n_samples, stride = self->rows.stride;
    int64_t *sums = test_memory(n_values(self), sizeof *sums);
    const TrialGroup *group = plan->groups;
    for (size_t row = 0; row < self->rows.n_trials; row++) {
        const size_t trial = self->rows.first_trial + row;
        while (trial >= group->first_trial + group->n_trials)
            group++;
        for (size_t c = 0, s = 0; c < plan->n_channels; c++) {
            s += c == subband_first_channel(plan, s + 1);
            const size_t delay = (size_t)(subband_channel_delay(plan, group, c) +
                                          subband_move(plan, group, trial, s) * plan->factor);
            for (uint32_t t = 0; t < stride * plan->factor; t++)
                if (t + delay < n_samples)
                    sums[row * stride + t / plan->factor] +=
                        self->beam.levels[c * n_samples + t + delay];
        }
    }
    float *samples = test_memory(n_values(self), sizeof *samples);
    for (size_t i = 0; i < n_values(self); i++)
        samples[i] = (float)sums[i] * subband_plan_scale(plan);
    return samples;
}

static float **fresh_rows(const Case *self)
{
    float *samples = test_memory(n_values(self), sizeof *samples);
    float **rows = test_memory(self->rows.n_trials, sizeof *rows);
    for (size_t row = 0; row < self->rows.n_trials; row++)
        rows[row] = samples + row * self->rows.stride;
    return rows;
}

static float *sums_on_cpu(const Case *self)
{
    float **rows = fresh_rows(self);
    for (size_t first = 0; first < self->band.n_samples; first += self->beam.longest_part) {
        const Part part = test_part(&self->beam, first);
        CHECK_OK(cpu_sums_fill(rows, &self->rows, &part, &test_caller, &test_error));
    }
    return rows[0];
}

static void check_same(const float *found, const float *expected, const Case *self)
{
    const size_t stride = self->rows.stride;
    for (size_t i = 0; i < n_values(self); i++)
        CHECK_THAT(found[i] == expected[i],
                   "factor %u, parts of %zu, row %zu, sample %zu: %g, not %g", self->plan.factor,
                   self->beam.longest_part, i / stride, i % stride, found[i], expected[i]);
}

TEST(dedisperse_sums_match_their_plain_twin_whole_and_in_parts)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        Case self;
        case_open(&self, &shapes[i]);
        const float *expected = plain_sums(&self);
        for (VectorLevel level = VECTORS_PLAIN; level <= processor_vectors(); level++) {
            test_threads(1 + level % 2 * 2);
            test_caller.vectors = level;
            check_same(sums_on_cpu(&self), expected, &self);
        }
        case_close(&self);
    }
}

/* Rows are kept within a second buffer, and are also brought to the host, a few at a time. Claims
 * that the levels add up to `excess` more than they do. */
static GpuSums *sums_on_device(const Case *self, KeptRows *kept, float *const *rows,
                               Session *session, int excess)
{
    *kept = (KeptRows){self->rows, 1, 77};
    const GpuSumsRoom room = {{1, kept->offset + n_values(self)}, 7 * self->beam.longest_part};
    GpuSums *gpu = NULL;
    for (size_t first = 0; first < self->band.n_samples; first += self->beam.longest_part) {
        Part part = test_part_on_device(&self->beam, first, session);
        part.total += excess;
        if (first == 0) {
            CHECK_OK(gpu_sums_open(&gpu, &part.window, &room, &test_error));
            gpu_sums_begin_keeping(gpu);
        }
        CHECK_OK(gpu_sums_keep(gpu, kept, &part, &test_error));
        CHECK_OK(gpu_sums_fill(gpu, rows, &self->rows, &part, &test_caller, &test_error));
        kit_close(part.window.kit);
    }
    return gpu;
}

static void check_device(const Shape *shape, Session *session)
{
    Case self;
    case_open(&self, shape);
    KeptRows kept;
    float **rows = fresh_rows(&self);
    GpuSums *gpu = sums_on_device(&self, &kept, rows, session, 0);
    const float *expected = sums_on_cpu(&self);
    check_same(rows[0], expected, &self);
    Series all = {.n_samples = (uint32_t)n_values(&self)};
    CHECK_OK(download_samples(&all, session, gpu_sums_buffer(gpu, kept.buffer), kept.offset,
                              &test_error));
    check_same(all.samples, expected, &self);
    free_large(all.samples);
    CHECK_OK(gpu_sums_check_sweep(gpu, &test_error));
    CHECK_OK(gpu_sums_check_kept(gpu, &kept, 1, &test_error));
    gpu_sums_close(gpu);
    case_close(&self);
}

TEST(opencl_dedisperse_sums_match_the_cpus_whole_and_in_parts)
{
    Session *session = test_session();
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_device(&shapes[i], session);
    session_close(session);
}

/* Short enough for Oclgrind. */
TEST(long_opencl_beam_in_brief_is_dedispersed)
{
    Session *session = test_session();
    check_device(&(Shape){5, 2, 2501, 2304, {60, 66, 3}, 0}, session);
    session_close(session);
}

TEST(opencl_dedisperse_checks_notice_one_level_or_one_sample_too_few)
{
    Session *session = test_session();
    Case self;
    case_open(&self, &shapes[0]);
    KeptRows kept;
    GpuSums *gpu = sums_on_device(&self, &kept, fresh_rows(&self), session, 1);
    CHECK(gpu_sums_check_sweep(gpu, &test_error) == STATUS_WRONG_ANSWER);
    kept.rows.stride--;
    CHECK(gpu_sums_check_kept(gpu, &kept, 1, &test_error) == STATUS_WRONG_ANSWER);
    gpu_sums_close(gpu);
    case_close(&self);
    session_close(session);
}

/* A part longer than the device's subbands have room for is done a stretch at a time. */
TEST(long_opencl_dedisperse_sums_match_the_cpus_in_a_long_part)
{
    enum { SUBBAND_VALUES = 6 << 20 };
    Session *session = test_session();
    const Shape shape = {256, 1, 400003, 400003, {0, 20, 0.625}, 0};
    Case self;
    case_open(&self, &shape);
    CHECK(self.plan.n_subbands * shape.n_samples > SUBBAND_VALUES);
    case_close(&self);
    check_device(&shape, session);
    session_close(session);
}
