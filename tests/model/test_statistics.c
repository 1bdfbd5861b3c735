#include "check.h"
#include "model/statistics.h"

TEST(statistics_give_the_known_thresholds)
{
    static const struct {
        uint32_t n_bins;
        double chance, thresholds[N_LEVELS];
    } answers[] = {
        {6291457, 1.32531e-08, {18.139, 21.241, 26.2686, 34.6478, 48.9581}},
        {8388609, 9.93986e-09, {18.4267, 21.5421, 26.5915, 35.0049, 49.3672}},
    };
    for (size_t a = 0; a < COUNT_OF(answers); a++) {
        const float chance = single_bin_chance(0.08, answers[a].n_bins);
        CHECK_CLOSE(chance, answers[a].chance, 1e-13);
        for (uint32_t level = 0; level < N_LEVELS; level++)
            CHECK_CLOSE(sum_at_chance(chance, level), answers[a].thresholds[level], 1e-4);
    }
}

/* GSL's error handler is left on in these tests, as a host program may leave it, and aborts. */
TEST(statistics_raise_no_error_in_gsl)
{
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        for (int exponent = -1074; exponent < 12; exponent++)
            CHECK(sum_significance(ldexp(1, exponent), level) >= 0);
        for (int eighths = 0; eighths < 8 * 1030; eighths++)
            CHECK(sum_significance(eighths / 8.0, level) >= 0);
    }
}

TEST(statistics_cover_the_ends_of_their_ranges)
{
    CHECK(isinf(sum_at_chance(single_bin_chance(0, 1000), 0)));
    CHECK(sum_at_chance(single_bin_chance(1, 1000), 4) == 0);
    CHECK_CLOSE(sum_significance(sum_at_chance(1e-290, 3), 3), 290, 1e-9);
    CHECK(sum_significance(900, 4) == SATURATED_SIGNIFICANCE);
    CHECK(sum_significance(1e300, 0) == SATURATED_SIGNIFICANCE);
}
