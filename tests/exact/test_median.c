#include "check.h"
#include "exact/median.h"
#include "model/flatten.h"

enum { NOISE, FALLING, RISING_NOISE, FEW_VALUES, ZEROS, STEPS, WIDE_RANGE, N_SHAPES };

static double value_of(int shape, size_t i, size_t count)
{
    const double noise = -log(test_uniform(1e-9, 1));
    switch (shape) {
    case NOISE:
        return noise;
    case FALLING:
        return (double)(count - i);
    case RISING_NOISE:
        return noise * exp(20.0 * (double)i / (double)count);
    case FEW_VALUES:
        return test_random() % 3;
    case ZEROS:
        return test_random() % 2 && i > count / 2 ? noise : 0;
    case STEPS:
        return floor(4 * noise) + (double)(i / 700 % 2 * 5);
    default:
        return exp(test_uniform(-300, 300));
    }
}

static void check_medians(int shape, uint32_t box, size_t n_medians)
{
    const size_t count = n_medians + box - 1;
    double *values = test_memory(count, sizeof *values);
    double *expected = test_memory(n_medians, sizeof *expected);
    double *scratch = test_memory(box + 1, sizeof *scratch);
    for (size_t i = 0; i < count; i++)
        values[i] = value_of(shape, i, count);
    running_median_plain(expected, n_medians, values, box, scratch);
    running_median(values, n_medians, box, scratch);
    for (size_t i = 0; i < n_medians; i++)
        CHECK_THAT(values[i] == expected[i], "shape %d, box %u, median %zu", shape, box, i);
}

TEST(median_plain_gives_known_values)
{
    const double values[] = {5, 1, 4, 1, 9, 2};
    double medians[4], window[4];
    running_median_plain(medians, 4, values, 3, window);
    CHECK(medians[0] == 4 && medians[1] == 1 && medians[2] == 4 && medians[3] == 2);
    running_median_plain(medians, 3, values, 4, window);
    CHECK(medians[0] == 2.5 && medians[1] == 2.5 && medians[2] == 3);
}

TEST(median_matches_its_plain_twin)
{
    static const uint32_t boxes[] = {1, 2, 3, 4, 5, 12, 13, 64, 501, 1000, 4097};
    for (int shape = 0; shape < N_SHAPES; shape++)
        for (size_t b = 0; b < COUNT_OF(boxes); b++) {
            check_medians(shape, boxes[b], 1);
            check_medians(shape, boxes[b], 12000);
        }
}

TEST(long_median_matches_its_plain_twin_in_a_wide_box)
{
    for (int shape = 0; shape < N_SHAPES; shape++)
        check_medians(shape, 40000, 60000);
}
