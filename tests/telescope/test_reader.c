#include "check.h"
#include "telescope/reader.h"

#include <string.h>

TEST(reader_gives_the_same_values_in_any_order_on_any_threads)
{
    const char *path = "testdata/wapp/sim_3lev.wapp";
    for (int flip = 0; flip < 2; flip++) {
        Reader *plain, *threaded;
        ReaderOptions options = {.flip_band = flip};
        CHECK_OK(reader_open(&plain, &path, 1, &options, test_threads(1), &test_error));
        CHECK_OK(reader_open(&threaded, &path, 1, &options, test_threads(3), &test_error));
        const size_t n_samples = reader_observation(plain)->n_samples;
        const size_t n_channels = reader_observation(plain)->n_channels;
        float *whole = test_memory(n_samples * n_channels, sizeof *whole);
        float *part = test_memory(n_samples * n_channels, sizeof *part);
        CHECK_OK(reader_read(plain, 0, n_samples, whole, &test_error));
        for (int attempt = 0; attempt < 8; attempt++) {
            const size_t first = test_random() % n_samples;
            const size_t count = attempt == 0 ? 0 : test_random() % (n_samples - first + 1);
            CHECK_OK(reader_read(threaded, first, count, part, &test_error));
            for (size_t i = 0; i < count * n_channels; i++)
                CHECK(part[i] == whole[first * n_channels + i]);
        }
        CHECK(reader_read(plain, n_samples - 1, 2, part, &test_error) == STATUS_BAD_VALUE);
        reader_close(plain);
        reader_close(threaded);
    }
}

TEST(reader_angles_carry_and_keep_their_sign)
{
    char text[SEXAGESIMAL_SIZE];
    double angle;
    CHECK(sexagesimal_parse(&angle, "-00:30:36"));
    CHECK_CLOSE(angle, -0.51, 1e-15);
    CHECK_CLOSE(sexagesimal_pack(angle), -3036, 1e-9);
    CHECK_CLOSE(sexagesimal_unpack(-3036), angle, 1e-15);
    CHECK(sexagesimal_pack(13 - 1e-13) == 130000);
    sexagesimal_format(text, 13 - 1e-10);
    CHECK(strcmp(text, "13:00:00.0000") == 0);
    CHECK(!sexagesimal_parse(&angle, "1:2:3:4") && !sexagesimal_parse(&angle, "1:-2"));
}

TEST(reader_dates_cross_midnight)
{
    const Mjd start = {60000, 0.75}, later = mjd_add_seconds(start, 21600 + 1e-6);
    CHECK(later.day == 60001);
    CHECK_CLOSE(mjd_seconds_between(start, later), 21600 + 1e-6, 1e-10);
    CHECK(mjd_add_seconds(start, -86400).day == 59999);
    CHECK(mjd_add_seconds((Mjd){60000, 0}, -1e-20).fraction == 0);
    CHECK(mjd_from_days(NAN).day == 0 && mjd_from_days(1e300).day == 0);
}
