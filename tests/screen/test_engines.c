#include "check.h"
#include "screen/engines.h"

#include <stdio.h>
#include <string.h>

TEST(precision_is_coarse_only_while_nothing_speaks_against_it)
{
    static const PrecisionFacts against[] = {
        {1 << 20, .is_whitened = false},
        {1000, .is_whitened = true},
        {1 << 20, true, .peak_power = 1e5},
        {1 << 20, true, .peak_power = INFINITY},
        {1 << 20, true, .coarse_margin_share = 0.03},
        {1 << 20, true, .coarse_has_failed = true},
    };
    for (size_t i = 0; i < COUNT_OF(against); i++)
        CHECK_THAT(precision_needed(&against[i]) == PRECISION_FINE, "case %zu", i);
    CHECK(precision_needed(&(PrecisionFacts){1 << 20, true, 20, 0.001, false}) == PRECISION_COARSE);
}

static const char *first_to_apply(const Device *device, uint32_t padded_length)
{
    ScreenSeries series = {0};
    CHECK_OK(geometry_init(&series.geometry, &(SearchSettings){.padded_length = padded_length},
                           padded_length / 2, 1e-4, &test_error));
    Session *session = test_memory(1, sizeof *session);
    session->device = device;
    EngineRequest request = {&series, PRECISION_COARSE, &test_caller, session,
                             .limits = {.most_launch_templates = 4}};
    const EngineKind *kind = engine_of_variant(&variants[VARIANT_WIDE]);
    while (kind->applies(kind, &request, &test_error) != STATUS_OK)
        kind++;
    return kind->name;
}

TEST(engines_say_whether_they_apply)
{
    static const struct {
        uint32_t local_kib, memory_mib, padded_length;
        const char *name;
    } cases[] = {
        {64, 1024, 3 << 20, "the wide kernels"},
        {32, 1024, 3 << 20, "the portable kernels"},
        {16, 1024, 3 << 20, "clFFT"},
        {64, 1024, 5 << 20, "clFFT"},
        {64, 4, 3 << 20, "our own FFT"},
        {64, 1024, 1000003, "FFTW"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint64_t bytes = (uint64_t)cases[i].memory_mib << 20;
        const Device device = {.is_gpu = true,
                               .memory_bytes = bytes,
                               .largest_buffer_bytes = bytes,
                               .local_memory_bytes = cases[i].local_kib << 10};
        const char *name = first_to_apply(&device, cases[i].padded_length);
        CHECK_THAT(strcmp(name, cases[i].name) == 0, "case %zu gave %s", i, name);
    }
}

TEST(each_vendor_gets_the_variants_that_suit_its_registers)
{
    static const struct {
        const char *vendor, *version;
        int usual;
        bool contends[N_VARIANTS]; /* Portable, wide, lean and clFFT. */
    } cases[] = {
        {"NVIDIA Corporation", "OpenCL 3.0 CUDA", VARIANT_PORTABLE, {true, true, false, false}},
        {"Advanced Micro Devices, Inc.", "OpenCL 2.0", VARIANT_LEAN, {true, true, true, false}},
        {"Intel(R) Corporation", "OpenCL 3.0 NEO", VARIANT_LEAN, {false, false, true, false}},
        {"GenuineIntel", "OpenCL 3.0 PoCL", VARIANT_PORTABLE, {true, true, false, false}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Device device = {.is_gpu = true};
        snprintf(device.vendor, sizeof device.vendor, "%s", cases[i].vendor);
        snprintf(device.version, sizeof device.version, "%s", cases[i].version);
        CHECK_THAT(variant_usual(&device) == &variants[cases[i].usual], "case %zu", i);
        for (size_t v = 0; v < N_VARIANTS; v++)
            CHECK_THAT(variant_is_contender(&variants[v], &device) == cases[i].contends[v],
                       "case %zu, %s", i, variants[v].name);
    }
}
