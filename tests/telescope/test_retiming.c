#include "check.h"
#include "telescope/earth/retiming.h"

#include <string.h>

static const double CHANNEL_MHZ = 1400;

static Observation long_observation(void)
{
    return (Observation){.telescope = "GBT",
                         .ra_deg = 271.9,
                         .dec_deg = -8.8,
                         .start = {59313, 0.3},
                         .sample_time_s = 1e-4,
                         .n_samples = 144000000,
                         .n_channels = 1,
                         .channel_mhz = &CHANNEL_MHZ};
}

TEST(earth_sites_are_found_as_headers_spell_them)
{
    static const char *const names[][2] = {{"ARECIBO 305m", "arecibo"},
                                           {"Green Bank", "gbt"},
                                           {"GB43m", "gb140"},
                                           {"KAT-7", "kat-7"},
                                           {"Jodrell Bank", "jodrell"},
                                           {"LWA-SV", "lwa_sv"},
                                           {"FAST", "fast"},
                                           {" Parkes ", "parkes"}};
    Site site, by_angles;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK_THAT(site_find(&site, names[i][0]) && !strcmp(site.name, names[i][1]), "%s",
                   names[i][0]);
    static const char *const strangers[] = {
        "", "Fake", "none", "Atacama", "1:2", "1:2:3:4", "91:0:0", "nan:0:0", "882:-4924:3943e3"};
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        CHECK_THAT(!site_find(&site, strangers[i]), "%s", strangers[i]);
    CHECK(site_find(&site, "GBT") && site_find(&by_angles, "38.43312:-79.83984:824"));
    for (size_t axis = 0; axis < 3; axis++)
        CHECK_CLOSE(by_angles.itrf_m[axis], site.itrf_m[axis], 20);
}

TEST(earth_retimed_samples_stay_within_half_a_sample_of_their_clock)
{
    for (SampleClock clock = CLOCK_STEADY; clock <= CLOCK_BARYCENTRIC; clock++) {
        const Observation recorded = long_observation();
        Observation facts = recorded;
        Sightline line;
        Retiming retiming;
        CHECK(sightline_make(&line, &recorded) == 0);
        CHECK_OK(retiming_make(&retiming, &facts, clock, &test_error));
        CHECK(clock == CLOCK_STEADY ? facts.is_steadied : facts.barycentred);
        const double rate = clock == CLOCK_STEADY ? barycentre_rate(&line, 14400) : 1;
        const double first_s = barycentre_delay_s(&line, 0);
        size_t n_stretches = 0;
        for (uint64_t at = 0, count, from; at < facts.n_samples; at += count) {
            count = retiming_stretch(&retiming, at, facts.n_samples - at, &from);
            CHECK(count > 0 && from + count <= recorded.n_samples);
            if (n_stretches++ % (clock == CLOCK_STEADY ? 1 : 97) != 0)
                continue;
            for (uint64_t i = 0; i < count; i += MAX(count - 1, 1)) {
                const double time_s = (double)(from + i) * 1e-4;
                CHECK_CLOSE(time_s + barycentre_delay_s(&line, time_s) - first_s,
                            rate * (double)(at + i) * 1e-4, 0.51e-4);
            }
        }
        CHECK(n_stretches > 150);
        retiming_free(&retiming);
    }
}

TEST(earth_a_leap_second_is_left_out_of_later_dates)
{
    const Sightline line = {.start = {57753, 86000 / 86400.0}}; /* 31 December 2016 */
    CHECK_CLOSE(mjd_seconds_between(line.start, sightline_date(&line, 300)), 300, 1e-6);
    CHECK_CLOSE(mjd_seconds_between(line.start, sightline_date(&line, 600)), 599, 1e-6);
}
