#include "check.h"
#include "clean/cleaner.h"
#include "test_beam.h"
#include "test_device.h"

#include <string.h>

typedef struct {
    uint32_t n_channels;
    size_t n_samples;
    bool has_bytes, no_mask;
} Shape;

static const Shape shapes[] = {
    {23, 3 * CHUNK_LENGTH + 777, true, false},
    {65, 2 * CHUNK_LENGTH + 1, false, false},
    {259, 1000, true, false},
    /* A second batch, shorter than a chunk. */
    {9, MAX_CHUNKS *CHUNK_LENGTH + 63, false, false},
    {23, 2 * CHUNK_LENGTH - 1, false, true},
    {2, CHUNK_LENGTH, true, true},
};

enum { LEAD = 37, TAIL = 301, DEAD_CHANNEL = 1, LOUD_CHANNEL = 5, BURST = 400, BURST_LENGTH = 9 };

static float *make_spectra(const Shape *shape)
{
    float *spectra = test_memory(shape->n_samples * shape->n_channels, sizeof *spectra);
    for (size_t i = 0; i < shape->n_samples * shape->n_channels; i++) {
        const size_t t = i / shape->n_channels, c = i % shape->n_channels;
        /* One burst starts a chunk, whose sums must then be taken about a later sample. */
        const bool in_burst = t - BURST < BURST_LENGTH || t - CHUNK_LENGTH < BURST_LENGTH;
        const double noise = (c == LOUD_CHANNEL ? 30 : 5) * test_gaussian();
        const double value =
            c == DEAD_CHANNEL ? 7
                              : 100 + (double)(c % 11) + 1e-4 * (double)t + noise + 50 * in_burst;
        spectra[i] = (float)(shape->has_bytes ? fmin(fmax(round(value), 0), 255) : 1e3 + value / 7);
    }
    return spectra;
}

/* Returns the total. */
static int64_t clean_all(CleanPasses *passes, const Observation *band, const Shape *shape,
                         const float *spectra)
{
    Cleaner *cleaner;
    CHECK_OK(cleaner_open(&cleaner, band, &(CleanOptions){.no_mask = shape->no_mask}, false,
                          &test_error));
    CHECK_OK(passes->clear(passes, 0, LEAD, NULL, &test_error));
    for (size_t first = 0, count; first < band->n_samples; first += count) {
        count = MIN(clean_batch_length(band), band->n_samples - first);
        const float *values = spectra + first * band->n_channels;
        for (size_t i = 0; i < count * band->n_channels; i++) {
            if (passes->takes_bytes)
                ((uint8_t *)passes->spectra[0])[i] = (uint8_t)values[i];
            else
                ((float *)passes->spectra[0])[i] = values[i];
        }
        CHECK_OK(
            cleaner_next(cleaner, passes, passes->spectra[0], count, LEAD + first, &test_error));
    }
    CHECK_OK(passes->clear(passes, LEAD + band->n_samples, TAIL, NULL, &test_error));
    const int64_t total = cleaner_total(cleaner);
    cleaner_close(cleaner);
    return total;
}

static PassesShape passes_shape(const Observation *band, bool has_bytes)
{
    return (PassesShape){band->n_channels, clean_batch_length(band), LEAD + band->n_samples + TAIL,
                         has_bytes,        .sums_bands = true,       .n_windows = 1};
}

static void check_channel(const Level *row, size_t channel, const Shape *shape)
{
    double squares = 0;
    for (size_t column = 0; column < LEAD + shape->n_samples + TAIL; column++) {
        const size_t t = column - LEAD;
        const bool is_masked =
            !shape->no_mask && (channel == LOUD_CHANNEL || t - BURST < BURST_LENGTH);
        if (is_masked || channel == DEAD_CHANNEL || t >= shape->n_samples)
            CHECK_THAT(row[column] == 0, "channel %zu of %u, column %zu", channel,
                       shape->n_channels, column);
        squares += pow((double)row[column] / LEVELS_PER_SIGMA, 2);
    }
    if (channel != DEAD_CHANNEL && (channel != LOUD_CHANNEL || shape->no_mask))
        CHECK_CLOSE(squares / (double)shape->n_samples, 1, 0.2);
}

TEST(clean_passes_leave_unit_noise_and_zeros_and_know_their_total)
{
    for (const Shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        const Observation band = test_band(shape->n_channels, 1490, 100, shape->n_samples);
        const PassesShape sizes = passes_shape(&band, false);
        CleanPasses *passes;
        CHECK_OK(cpu_passes_open(&passes, &sizes, test_threads(2), &test_error));
        int64_t total = clean_all(passes, &band, shape, make_spectra(shape));
        for (size_t c = 0; c < band.n_channels; c++) {
            const Level *row = passes->window.levels + c * passes->window.stride;
            check_channel(row, c, shape);
            for (size_t column = 0; column < passes->window.width; column++)
                total -= row[column];
        }
        CHECK(total == 0);
        passes->close(passes);
    }
}

static Status clean_once(Cleaner *cleaner, CleanPasses *passes, const Shape *shape,
                         const float *spectra)
{
    memcpy(passes->spectra[0], spectra, shape->n_samples * shape->n_channels * sizeof *spectra);
    return cleaner_next(cleaner, passes, passes->spectra[0], shape->n_samples, LEAD, &test_error);
}

TEST(clean_decisions_are_applied_again_unless_the_input_has_changed)
{
    const Shape *shape = &shapes[0];
    const Observation band = test_band(shape->n_channels, 1490, 100, shape->n_samples);
    const PassesShape sizes = passes_shape(&band, false);
    float *spectra = make_spectra(shape);
    CleanPasses *first, *second;
    Cleaner *cleaner;
    CHECK_OK(cpu_passes_open(&first, &sizes, &test_caller, &test_error));
    CHECK_OK(cpu_passes_open(&second, &sizes, &test_caller, &test_error));
    CHECK_OK(cleaner_open(&cleaner, &band, &(CleanOptions){0}, true, &test_error));
    CHECK_OK(clean_once(cleaner, first, shape, spectra));
    cleaner_rewind(cleaner);
    second->measure = NULL;
    CHECK_OK(clean_once(cleaner, second, shape, spectra));
    for (size_t at = LEAD; at < band.n_channels * first->window.stride; at += first->window.stride)
        CHECK(!memcmp(first->window.levels + at, second->window.levels + at,
                      shape->n_samples * sizeof(Level)));
    cleaner_rewind(cleaner);
    spectra[4321] += 1;
    CHECK(clean_once(cleaner, second, shape, spectra) == STATUS_FILE);
    cleaner_close(cleaner);
    first->close(first);
    second->close(second);
}

/* A job is given only the kit, which is the passes' own. */
static Window fetched;

static Status fetch_window(void *kit, Error *err)
{
    return kit_fetch(kit, fetched.levels, fetched.buffer, 0,
                     fetched.n_channels * fetched.stride * sizeof(Level), err);
}

static void check_same_windows(const Window *on_device, const Window *on_host)
{
    fetched = *on_device;
    fetched.levels = test_memory(fetched.n_channels * fetched.stride, sizeof(Level));
    CHECK_OK(kit_run(fetched.kit, fetch_window, &test_error));
    for (size_t c = 0; c < fetched.n_channels; c++)
        CHECK_THAT(memcmp(fetched.levels + c * fetched.stride,
                          on_host->levels + c * on_host->stride,
                          fetched.width * sizeof(Level)) == 0,
                   "channel %zu of %zu differs", c, fetched.n_channels);
}

static void check_band_sums(CleanPasses *passes, const Window *on_host, BandColumns columns)
{
    CHECK_OK(passes->sum_bands(passes, columns, &test_error));
    const size_t n_channels = on_host->n_channels, n_bands = MIN(n_channels, MAX_LINE_BANDS);
    const size_t n_sums = band_sum_count(columns);
    int32_t *sums = test_memory(n_bands * n_sums, sizeof *sums);
    for (size_t c = 0; c < n_channels; c++)
        for (size_t t = 0; t < columns.count; t++)
            sums[((c + 1) * n_bands - 1) / n_channels * n_sums + t / columns.factor] +=
                on_host->levels[c * on_host->stride + columns.column + t];
    CHECK(memcmp(sums, passes->band_sums, n_bands * n_sums * sizeof *sums) == 0);
}

static void check_device(const Shape *shape, Session *session)
{
    const Observation band = test_band(shape->n_channels, 1490, 100, shape->n_samples);
    const PassesShape floats = passes_shape(&band, false),
                      own = passes_shape(&band, shape->has_bytes);
    const float *spectra = make_spectra(shape);
    CleanPasses *cpu, *gpu;
    CHECK_OK(cpu_passes_open(&cpu, &floats, &test_caller, &test_error));
    CHECK_OK(gpu_passes_open(&gpu, &own, session, &test_error));
    CHECK(gpu->takes_bytes == shape->has_bytes);
    CHECK(clean_all(gpu, &band, shape, spectra) == clean_all(cpu, &band, shape, spectra));
    check_same_windows(&gpu->window, &cpu->window);
    const BandColumns columns = {LEAD, MIN(shape->n_samples - 2, MAX_BAND_SUMS),
                                 shape->has_bytes ? 4 : 1};
    check_band_sums(cpu, &cpu->window, columns);
    check_band_sums(gpu, &cpu->window, columns);
    CHECK_OK(cpu->slide(cpu, 0, 601, 513, &test_error));
    CHECK_OK(gpu->slide(gpu, 0, 601, 513, &test_error));
    check_same_windows(&gpu->window, &cpu->window);
    cpu->close(cpu);
    gpu->close(gpu);
}

TEST(opencl_clean_passes_match_the_cpus_for_bytes_and_floats)
{
    Session *session = test_session();
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_device(&shapes[i], session);
    session_close(session);
}

/* Short enough for Oclgrind. */
TEST(long_opencl_beam_in_brief_is_cleaned)
{
    Session *session = test_session();
    check_device(&(Shape){9, 801, true, false}, session);
    check_device(&(Shape){3, 2 * CHUNK_LENGTH + 1, false, true}, session);
    session_close(session);
}
