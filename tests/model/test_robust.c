#include "check.h"
#include "model/robust.h"

#include <gsl/gsl_statistics_double.h>

TEST(medians_are_those_of_gsl_whatever_the_order_and_the_ties)
{
    enum { MOST = 300, N_SHAPES = 5 };
    for (size_t round = 0; round < (size_t)MOST * N_SHAPES; round++) {
        const size_t count = round / N_SHAPES + 1;
        float narrow[MOST];
        double wide[MOST], known[MOST];
        for (size_t i = 0; i < count; i++) {
            const float shapes[N_SHAPES] = {(float)test_gaussian(), (float)(test_random() % 3), 7,
                                            (float)i, (float)MIN(i, count - i)};
            wide[i] = known[i] = narrow[i] = shapes[round % N_SHAPES];
        }
        const double median = gsl_stats_median(known, 1, count);
        CHECK(median_of_doubles(wide, count) == median);
        CHECK(median_of(narrow, count) == (float)median);
    }
}

TEST(a_median_among_nans_is_one_of_the_values)
{
    for (int round = 0; round < 200; round++) {
        double values[31];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = test_random() % 3 ? NAN : (double)i;
        const double median = median_of_doubles(values, COUNT_OF(values));
        CHECK(isnan(median) || (median == floor(median) && median < 31));
    }
}
