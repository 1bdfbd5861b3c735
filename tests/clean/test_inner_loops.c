#include "check.h"
#include "clean/add_rows.h"
#include "clean/normalise.h"

#include <string.h>

static const size_t awkward_counts[] = {1, 7, 33, 64, 127, 128, 129, 1000, 1025};
/* The vector variants take eight rows at once. */
static const size_t row_counts[] = {0, 1, 8, 11, 17};

enum { MOST_ROWS = 17, SPAN = 3000, N_VALUES = SPAN + 1025, GUARD = 64 };

static const size_t *random_offsets(void)
{
    size_t *offsets = test_memory(MOST_ROWS, sizeof *offsets);
    for (size_t r = 0; r < MOST_ROWS; r++)
        offsets[r] = test_random() % SPAN;
    return offsets;
}

static void check_add_levels(AddLevels *add, const Level *base, size_t count, size_t n_rows)
{
    const size_t *offsets = random_offsets();
    int32_t *out = test_memory(count + GUARD, sizeof *out);
    memset(out, 0xFF, (count + GUARD) * sizeof *out);
    add(out, count, base, offsets, n_rows);
    for (size_t t = 0; t < count + GUARD; t++) {
        int32_t sum = t < count ? 0 : -1;
        for (size_t r = 0; r < n_rows && t < count; r++)
            sum += base[offsets[r] + t];
        CHECK_THAT(out[t] == sum, "sum %zu of %zu, over %zu rows", t, count, n_rows);
    }
}

TEST(clean_add_levels_gives_the_same_bits_at_every_level)
{
    Level *base = test_memory(N_VALUES, sizeof *base);
    for (size_t i = 0; i < N_VALUES; i++)
        base[i] = (Level)test_uniform(-LARGEST_LEVEL, LARGEST_LEVEL);
    for (VectorLevel level = VECTORS_PLAIN; level <= processor_vectors(); level++)
        for (size_t k = 0; k < COUNT_OF(awkward_counts); k++)
            for (size_t r = 0; r < COUNT_OF(row_counts); r++)
                check_add_levels(add_levels_for(level), base, awkward_counts[k], row_counts[r]);
}

static void check_add_sums(AddSums *add, const int32_t *base, size_t count, size_t n_rows)
{
    const size_t *offsets = random_offsets();
    float *out = test_memory(count + GUARD, sizeof *out);
    for (size_t t = 0; t < count + GUARD; t++)
        out[t] = -1;
    add(out, count, base, offsets, n_rows, 0.3F);
    for (size_t t = 0; t < count + GUARD; t++) {
        uint32_t sum = 0;
        for (size_t r = 0; r < n_rows && t < count; r++)
            sum += (uint32_t)base[offsets[r] + t];
        CHECK_THAT(out[t] == (t < count ? (float)(int32_t)sum * 0.3F : -1),
                   "sum %zu of %zu, over %zu rows", t, count, n_rows);
    }
}

/* These sums wrap, and have more digits than a float. */
TEST(clean_add_sums_gives_the_same_bits_at_every_level)
{
    int32_t *base = test_memory(N_VALUES, sizeof *base);
    for (size_t i = 0; i < N_VALUES; i++)
        base[i] = (int32_t)test_random();
    for (VectorLevel level = VECTORS_PLAIN; level <= processor_vectors(); level++)
        for (size_t k = 0; k < COUNT_OF(awkward_counts); k++)
            for (size_t r = 0; r < COUNT_OF(row_counts); r++)
                check_add_sums(add_sums_for(level), base, awkward_counts[k], row_counts[r]);
}

enum { N_CHANNELS = 23, STRIDE = 1100, N_LEVELS = N_CHANNELS * STRIDE };

static void check_levels(const Level *levels, const float *spectra, size_t count,
                         const ChannelScale *scales)
{
    for (size_t i = 0; i < N_LEVELS; i++) {
        const size_t c = i / STRIDE, t = i % STRIDE;
        const double baseline = scales[c].level + scales[c].rise * (double)t / (double)count;
        const double sigmas =
            t < count ? (spectra[t * N_CHANNELS + c] - baseline) * scales[c].gain : 0;
        CHECK_CLOSE(levels[i], fmax(fmin(sigmas * LEVELS_PER_SIGMA, LARGEST_LEVEL), -LARGEST_LEVEL),
                    0.501);
    }
}

TEST(clean_normalise_gives_the_same_bits_at_every_level)
{
    ChannelScale scales[N_CHANNELS];
    for (size_t c = 0; c < N_CHANNELS; c++) {
        scales[c].level = (float)test_gaussian();
        scales[c].rise = (float)test_gaussian();
        scales[c].gain = c % 5 == 0 ? 1e12F : (float)test_uniform(0, 2);
    }
    for (size_t k = 0; k < COUNT_OF(awkward_counts); k++) {
        const size_t count = awkward_counts[k];
        float *spectra = test_memory(count * N_CHANNELS, sizeof *spectra);
        for (size_t i = 0; i < count * N_CHANNELS; i++)
            spectra[i] = (float)test_gaussian();
        Level *plain = test_memory(N_LEVELS, sizeof *plain);
        normalise_plain(plain, STRIDE, spectra, count, N_CHANNELS, scales);
        check_levels(plain, spectra, count, scales);
        for (VectorLevel level = VECTORS_PLAIN; level <= processor_vectors(); level++) {
            Level *fast = test_memory(N_LEVELS, sizeof *fast);
            normalise_for(level)(fast, STRIDE, spectra, count, N_CHANNELS, scales);
            CHECK(memcmp(plain, fast, N_LEVELS * sizeof *fast) == 0);
        }
    }
}
