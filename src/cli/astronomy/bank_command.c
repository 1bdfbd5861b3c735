#include "bank/builder.h"
#include "base/memory.h"
#include "cli/command.h"
#include "flags/engine_flags.h"
#include "flags/orbit_flags.h"
#include "formats/bank_file.h"
#include "model/eccentric.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_REGION_SIGNALS = 30 };

static const char *const spread_names[] = {
    [SPREAD_UNIFORM] = "uniform", [SPREAD_METRIC] = "metric"};

typedef struct {
    BankRequest request;
    const char *output_path, *check_path;
    uint32_t n_test_signals;
} Options;

static const Flag flags[] = {
    {"output", 'o', "FILE", "write a new bank", TEXT_AT(Options, output_path)},
    {"check", 0, "FILE", "measure this bank", TEXT_AT(Options, check_path)},
    {"mismatch", 0, "SHARE", "the power that a covered signal may lose, 0.01 to 0.6 (0.3)",
     REAL_AT(Options, request.mismatch, MIN_MISMATCH, MAX_MISMATCH)},
    {"coverage", 0, "SHARE",
     "the signals to cover, 0.01 to 0.999 (0.9); 0.8 times as many are covered at two thirds of "
     "the mismatch",
     REAL_AT(Options, request.coverage, MIN_COVERAGE, MAX_COVERAGE)},
    {"seed", 0, "N", "the same seed gives the same bank and test signals (1)",
     COUNT_AT(Options, request.seed, 0, UINT32_MAX)},
    {"trials", 0, "N", "test signals drawn to measure the coverage (100000)",
     COUNT_AT(Options, n_test_signals, 1, 100000000)},
    {0}};

static const Flag space_flags[] = {
    {"duration", 0, "SECONDS", "the observation's length",
     REAL_AT(OrbitSpace, duration_s, 1e-6, 1e7)},
    {"f0", 'f', "HZ", "the highest frequency at which the mismatch holds (400)",
     REAL_AT(OrbitSpace, f0_hz, 1e-6, 1e6)},
    {"spread", 0, "NAME",
     "how signals are drawn: uniform (default), in angular frequency, radius and phase; or "
     "metric, evenly in the metric",
     CHOICE_AT(OrbitSpace, spread, spread_names), .blames_value = true},
    {0}};

static const FlagGroup groups[] = {
    {.flags = flags},
    {"The signals to cover", space_flags, .offset = OFFSET_AS(OrbitSpace, Options, request.space)},
    {ORBIT_SPACE_FLAGS(Options, request.space)},
    {THREAD_FLAGS},
    {0}};

static const Syntax syntax = {
    .usage = "bank --duration SECONDS [FLAG]... -o FILE\n"
             "bank --duration SECONDS [FLAG]... --check FILE",
    .about = "Builds a bank of templates, the orbits to try on an observation, or measures any "
             "bank's coverage.",
    .groups = groups,
};

static Status parse_options(Options *options, int argc, char **argv, Error *err)
{
    *options = (Options){.request = DEFAULT_BANK_REQUEST, .n_test_signals = 100000};
    CommandLine line;
    TRY(command_parse(&line, options, &syntax, argc, argv, err));
    if (line.n_operands > 0)
        return fail(err, STATUS_BAD_VALUE, "unexpected argument %s; see --help", line.operands[0]);
    if (!options->output_path == !options->check_path)
        return fail(err, STATUS_BAD_VALUE, "give either -o FILE or --check FILE; see --help");
    if (options->request.space.duration_s == 0)
        return fail(err, STATUS_BAD_VALUE, "give the observation's length with --duration SECONDS");
    return orbit_space_check(&options->request.space, err);
}

static void print_totals(const CoverageTest *test, const CoverageCount *count)
{
    const double mismatches[] = {test->mismatch, test->mismatch * TIGHT_MISMATCH_SHARE};
    for (int level = 0; level < N_COVERAGE_LEVELS; level++) {
        const double share = coverage_share(count, level);
        printf("Coverage at mismatch %.3g: %.2f%% +- %.2f (%s spread)\n", mismatches[level],
               100 * share, 100 * sqrt(share * (1 - share) / count->n_signals),
               spread_names[test->space.spread]);
    }
}

static void print_regions(const CoverageTest *test, const Coverage *coverage)
{
    printf("\nBy region, at mismatch %.3g. Columns: radius over the largest at that period.\n",
           test->mismatch);
    printf("%21s", "period (s)");
    for (int ring = 0; ring < COVERAGE_BANDS; ring++)
        printf("  %.2f-%.2f", (double)ring / COVERAGE_BANDS, (ring + 1.0) / COVERAGE_BANDS);
    for (int band = 0; band < COVERAGE_BANDS; band++) {
        printf("\n%9.0f to %8.0f", coverage_band_period_s(&test->space, band),
               coverage_band_period_s(&test->space, band + 1));
        for (int ring = 0; ring < COVERAGE_BANDS; ring++) {
            const CoverageCount *count = &coverage->regions[band][ring];
            if (count->n_signals < MIN_REGION_SIGNALS)
                printf("%11s", "-");
            else
                printf("%10.1f%%", 100 * coverage_share(count, LEVEL_ASKED));
        }
    }
    printf("\n\n");
}

static Status report(const Options *options, const Bank *bank, Error *err)
{
    const BankRequest *request = &options->request;
    CoverageTest test = {request->space, request->mismatch, options->n_test_signals, request->seed};
    Coverage coverage;
    TRY(bank_measure(&coverage, bank, &test, &console, err));
    printf("Templates: %zu\nTrial signals: %u\n", bank->count, options->n_test_signals);
    print_totals(&test, &coverage.all);
    print_regions(&test, &coverage);
    if (test.space.max_eccentricity > 0)
        return STATUS_OK;

    test.space.spread = test.space.spread == SPREAD_UNIFORM ? SPREAD_METRIC : SPREAD_UNIFORM;
    TRY(bank_measure(&coverage, bank, &test, &console, err));
    print_totals(&test, &coverage.all);
    return STATUS_OK;
}

enum { DURATION_TEXT_BYTES = 32 };

static const char *format_duration(char text[DURATION_TEXT_BYTES], double seconds)
{
    if (seconds < 90)
        snprintf(text, DURATION_TEXT_BYTES, "%.0f s", ceil(seconds));
    else if (seconds < 5400)
        snprintf(text, DURATION_TEXT_BYTES, "%.0f minutes", seconds / 60);
    else
        snprintf(text, DURATION_TEXT_BYTES, "%.1f hours", seconds / 3600);
    return text;
}

static Status build_and_write(Bank *bank, const Options *options, Error *err)
{
    TRY(claim_output(&command_files, "the bank", options->output_path, err));
    TRY(file_check_writable(options->output_path, err));
    BankEstimate estimate;
    Status status = bank_estimate(&estimate, &options->request, &console, err);
    console_clear_bar();
    TRY(status);
    console_log_progress();
    char time[DURATION_TEXT_BYTES];
    log_line(&console, LOG_INFO, "Expect about %.0f template%s, in about %s on %u thread%s",
             estimate.n_templates, estimate.n_templates == 1 ? "" : "s",
             format_duration(time, estimate.build_s), console.n_threads,
             console.n_threads == 1 ? "" : "s");
    status = bank_build_as_estimated(bank, &options->request, &estimate, &console, err);
    console_clear_bar();
    TRY(status);
    return bank_write(options->output_path, bank, err);
}

static int run(int argc, char **argv)
{
    Error err;
    Options options;
    Bank bank = {0};
    Status status = parse_options(&options, argc, argv, &err);
    if (status == STATUS_OK)
        status = options.check_path ? bank_read(&bank, options.check_path, &console, &err)
                                    : build_and_write(&bank, &options, &err);
    if (status == STATUS_OK)
        status = report(&options, &bank, &err);
    bank_free(&bank);
    return command_finish(status, &err);
}

const Command bank_command = {"bank", "Build a bank of templates, or measure one's coverage", run,
                              &syntax};
