#include "check.h"
#include "telescope/wapp/van_vleck.h"

/* Worked out independently, to five decimals. */
TEST(van_vleck_gives_known_values)
{
    static const struct {
        unsigned n_levels;
        double zero_lag, measured, power, correlation;
    } cases[] = {
        {3, 0.54, 0.05, 0.99735, 0.11424}, {3, 0.54, 0.2, 0.99735, 0.45125},
        {3, 0.54, 0.4, 0.99735, 0.86388},  {3, 0.40, 0.1, 0.52877, 0.31848},
        {3, 0.70, 0.1, 2.52266, 0.18149},  {9, 0.2125, 0.0625, 1.00014, 0.30329},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const double power = van_vleck_power(cases[i].n_levels, cases[i].zero_lag);
        CHECK_CLOSE(power, cases[i].power, 1e-5);
        CHECK_CLOSE(van_vleck_correlation(cases[i].n_levels, power, cases[i].measured),
                    cases[i].correlation, 1e-5);
    }
}

TEST(van_vleck_agrees_with_itself)
{
    for (int attempt = 0; attempt < 200; attempt++) {
        const unsigned n_levels = attempt % 2 ? 3 : 9;
        const double power = exp(test_uniform(-2, 2)), correlation = test_uniform(-0.999, 0.999);
        const double zero_lag = van_vleck_zero_lag(n_levels, power);
        const double measured = van_vleck_measured(n_levels, power, correlation);
        CHECK_CLOSE(van_vleck_power(n_levels, zero_lag), power, 1e-9);
        CHECK_CLOSE(van_vleck_correlation(n_levels, power, measured), correlation, 1e-9);
        /* The integral must end at lag 0's closed form. */
        CHECK_CLOSE(van_vleck_measured(n_levels, power, 1), zero_lag, 1e-8);
        const double rise = van_vleck_measured(n_levels, power, correlation + 1e-6) -
                            van_vleck_measured(n_levels, power, correlation - 1e-6);
        CHECK_CLOSE(van_vleck_slope(n_levels, power, correlation), rise / 2e-6, 1e-4);
    }
}
