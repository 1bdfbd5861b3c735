#include "bank/builder.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/parse.h"
#include "cli/command.h"
#include "formats/bank_file.h"
#include "os/file.h"
#include "os/process.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_REGION_TRIALS = 30 };

static const char help[] =
    "Usage: periastron bank --duration SECONDS [FLAG]... -o FILE\n"
    "       periastron bank --duration SECONDS [FLAG]... --check FILE\n"
    "\n"
    "Builds a bank of trial orbits for an observation, or measures any bank's coverage.\n"
    "\n"
    "  -o, --output FILE       write a new bank\n"
    "      --check FILE        measure this bank\n"
    "      --duration SECONDS  the observation's length\n"
    "  -f, --f0 HZ             the highest frequency at which the mismatch holds (400)\n"
    "      --period LOW:HIGH   orbital periods in seconds (660:2700)\n"
    "      --pulsar-mass M     the lightest pulsar, in solar masses (1.2)\n"
    "      --companion-mass M  the heaviest companion (1.6)\n"
    "      --alpha A           the largest sine of the inclination (0.5)\n"
    "      --mismatch SHARE    the power that a covered signal may lose, 0.01 to 0.6 (0.3)\n"
    "      --coverage SHARE    the signals to cover, 0.01 to 0.999 (0.9); 0.8 times as many\n"
    "                          are covered at two thirds of the mismatch\n"
    "      --spread NAME       how signals are drawn: uniform in angular frequency, radius and\n"
    "                          phase, or even in the metric: uniform or metric (uniform)\n"
    "      --seed N            the same seed gives the same bank and trials (1)\n"
    "      --trials N          signals drawn to measure the coverage (100000)\n"
    "      --nthreads N        threads (all cores)\n"
    "  -h, --help              show this text\n";

static const char *const spread_names[] = {
    [SPREAD_UNIFORM] = "uniform", [SPREAD_METRIC] = "metric"};

typedef struct {
    BankRequest request;
    const char *output_path, *check_path;
    uint32_t n_trials;
    bool wants_help;
} Options;

enum {
    FLAG_CHECK = 256,
    FLAG_DURATION,
    FLAG_PERIOD,
    FLAG_PULSAR_MASS,
    FLAG_COMPANION_MASS,
    FLAG_ALPHA,
    FLAG_MISMATCH,
    FLAG_COVERAGE,
    FLAG_SPREAD,
    FLAG_SEED,
    FLAG_TRIALS,
    FLAG_THREADS,
};

static const struct option long_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"check", required_argument, NULL, FLAG_CHECK},
    {"duration", required_argument, NULL, FLAG_DURATION},
    {"f0", required_argument, NULL, 'f'},
    {"period", required_argument, NULL, FLAG_PERIOD},
    {"pulsar-mass", required_argument, NULL, FLAG_PULSAR_MASS},
    {"companion-mass", required_argument, NULL, FLAG_COMPANION_MASS},
    {"alpha", required_argument, NULL, FLAG_ALPHA},
    {"mismatch", required_argument, NULL, FLAG_MISMATCH},
    {"coverage", required_argument, NULL, FLAG_COVERAGE},
    {"spread", required_argument, NULL, FLAG_SPREAD},
    {"seed", required_argument, NULL, FLAG_SEED},
    {"trials", required_argument, NULL, FLAG_TRIALS},
    {"nthreads", required_argument, NULL, FLAG_THREADS},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static Status parse_periods(OrbitSpace *space, const char *text, Error *err)
{
    const char *colon = strchr(text, ':');
    if (!colon)
        return fail(err, STATUS_BAD_VALUE, "--period: '%s' is not LOW:HIGH", text);
    char *low = format_text(err, "%.*s", (int)(colon - text), text);
    if (!low)
        return STATUS_NO_MEMORY;
    const Status status = parse_real(&space->min_period_s, low, "--period", 1, 1e8, err);
    free(low);
    TRY(status);
    return parse_real(&space->max_period_s, colon + 1, "--period", space->min_period_s, 1e8, err);
}

static Status parse_spread(OrbitSpread *spread, const char *text, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(spread_names); i++)
        if (strcmp(text, spread_names[i]) == 0) {
            *spread = (OrbitSpread)i;
            return STATUS_OK;
        }
    return fail(err, STATUS_BAD_VALUE, "--spread: '%s' is not uniform or metric", text);
}

static Status parse_flag(Options *options, int flag, char **argv, Error *err)
{
    BankRequest *request = &options->request;
    OrbitSpace *space = &request->space;
    switch (flag) {
    case 'h':
        options->wants_help = true;
        return STATUS_OK;
    case 'o':
        options->output_path = optarg;
        return STATUS_OK;
    case FLAG_CHECK:
        options->check_path = optarg;
        return STATUS_OK;
    case FLAG_DURATION:
        return parse_real(&space->duration_s, optarg, "--duration", 1e-6, 1e7, err);
    case 'f':
        return parse_real(&space->f0_hz, optarg, "--f0", 1e-6, 1e6, err);
    case FLAG_PERIOD:
        return parse_periods(space, optarg, err);
    case FLAG_PULSAR_MASS:
        return parse_real(&space->pulsar_mass, optarg, "--pulsar-mass", 0.1, 100, err);
    case FLAG_COMPANION_MASS:
        return parse_real(&space->companion_mass, optarg, "--companion-mass", 0, 1e7, err);
    case FLAG_ALPHA:
        return parse_real(&space->alpha, optarg, "--alpha", 0, 1, err);
    case FLAG_MISMATCH:
        return parse_real(&request->mismatch, optarg, "--mismatch", MIN_MISMATCH, MAX_MISMATCH,
                          err);
    case FLAG_COVERAGE:
        return parse_real(&request->coverage, optarg, "--coverage", MIN_COVERAGE, MAX_COVERAGE,
                          err);
    case FLAG_SPREAD:
        return parse_spread(&space->spread, optarg, err);
    case FLAG_SEED:
        return parse_count(&request->seed, optarg, "--seed", 0, UINT32_MAX, err);
    case FLAG_TRIALS:
        return parse_count(&options->n_trials, optarg, "--trials", 1, 100000000, err);
    case FLAG_THREADS:
        return parse_count(&console.n_threads, optarg, "--nthreads", 1, MAX_THREADS, err);
    default:
        return command_bad_option(flag, argv, err);
    }
}

static Status parse_options(Options *options, int argc, char **argv, Error *err)
{
    *options = (Options){.request = DEFAULT_BANK_REQUEST, .n_trials = 100000};
    for (int flag; (flag = getopt_long(argc, argv, ":ho:f:", long_flags, NULL)) != -1;)
        TRY(parse_flag(options, flag, argv, err));
    if (options->wants_help)
        return STATUS_OK;
    if (optind < argc)
        return fail(err, STATUS_BAD_VALUE, "unexpected argument %s; see --help", argv[optind]);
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
               100 * share, 100 * sqrt(share * (1 - share) / count->n_trials),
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
            if (count->n_trials < MIN_REGION_TRIALS)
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
    CoverageTest test = {request->space, request->mismatch, options->n_trials, request->seed};
    Coverage coverage;
    TRY(bank_measure(&coverage, bank, &test, &console, err));
    printf("Templates: %zu\nTrial signals: %u\n", bank->count, options->n_trials);
    print_totals(&test, &coverage.all);
    print_regions(&test, &coverage);

    test.space.spread = test.space.spread == SPREAD_UNIFORM ? SPREAD_METRIC : SPREAD_UNIFORM;
    TRY(bank_measure(&coverage, bank, &test, &console, err));
    print_totals(&test, &coverage.all);
    return STATUS_OK;
}

static Status build_and_write(Bank *bank, const Options *options, Error *err)
{
    /* A path that cannot be written should not cost the whole build. */
    AtomicFile trial;
    TRY(atomic_file_open(&trial, options->output_path, err));
    atomic_file_discard(&trial);

    BankRequest request = options->request;
    const Status status = bank_build(bank, &request, &console, err);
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
    if (status == STATUS_OK && options.wants_help) {
        fputs(help, stdout);
    } else if (status == STATUS_OK) {
        status = options.check_path ? bank_read(&bank, options.check_path, &console, &err)
                                    : build_and_write(&bank, &options, &err);
        if (status == STATUS_OK)
            status = report(&options, &bank, &err);
    }
    free(bank.templates);
    return command_finish(status, &err);
}

const Command bank_command = {"bank", "Build a bank of trial orbits, or measure one's coverage",
                              run};
