#include "base/parallel.h"
#include "base/parse.h"
#include "cli/command.h"
#include "model/dispersion.h"
#include "os/process.h"
#include "simulate/inject.h"
#include "simulate/simulate.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>

static const char help[] =
    "Usage: periastron simulate [FLAG]... -o FILE\n"
    "       periastron simulate [FLAG]... --into SERIES -o FILE\n"
    "\n"
    "Writes a pulsar in Gaussian noise, or adds one to an existing time series.\n"
    "\n"
    "  -o, --output FILE       a work unit (.bin4, .binary), a PRESTO or SIGPROC series\n"
    "                          (.dat, .tim), a filterbank (.fil) or raw WAPP data (.wapp)\n"
    "      --into SERIES       take the noise and the header from this file\n"
    "      --seed N            the same seed gives the same file (1)\n"
    "      --nthreads N        threads (all cores)\n"
    "  -h, --help              show this text\n"
    "\n"
    "The pulsar:\n"
    "      --spin HZ           its spin frequency (100)\n"
    "      --duty SHARE        the pulse's width at half height, 0.0005 to 0.5 of a turn (0.05)\n"
    "      --snr RATIO         its signal-to-noise ratio before smearing; 0 for none (20)\n"
    "      --orbit PERIOD:RADIUS:PHASE\n"
    "                          in seconds, light-seconds and radians, as in a bank (none)\n"
    "      --dm DM             its dispersion measure in pc/cm^3 (0)\n"
    "\n"
    "The observation:\n"
    "      --samples N         its length (262144)\n"
    "      --duration SECONDS  the same, as a time\n"
    "      --sample-time-us US the sample time in microseconds (64)\n"
    "      --channels N        channels, or WAPP lags (64)\n"
    "      --centre-mhz MHZ    the band's centre (1440)\n"
    "      --bandwidth-mhz MHZ its width (100)\n"
    "      --bits N            a filterbank's depth: 8 or 32 (8)\n"
    "      --levels N          the WAPP's quantiser: 3 or 9 (3)\n";

enum { FEWEST_SAMPLES = 16 };

typedef struct {
    Simulation simulation;
    const char *output_path, *input_path;
    uint32_t n_samples;
    double duration_s, sample_time_us;
    const char *observation_flag; /* The last one given that --into has no use for. */
    bool wants_help;
} Options;

enum {
    FLAG_INTO = 256,
    FLAG_SEED,
    FLAG_THREADS,
    FLAG_SPIN,
    FLAG_DUTY,
    FLAG_SNR,
    FLAG_ORBIT,
    /* From here on they describe the observation. */
    FLAG_DM,
    FLAG_SAMPLES,
    FLAG_DURATION,
    FLAG_SAMPLE_TIME,
    FLAG_CHANNELS,
    FLAG_CENTRE,
    FLAG_BANDWIDTH,
    FLAG_BITS,
    FLAG_LEVELS,
};

static const struct option long_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"into", required_argument, NULL, FLAG_INTO},
    {"seed", required_argument, NULL, FLAG_SEED},
    {"nthreads", required_argument, NULL, FLAG_THREADS},
    {"spin", required_argument, NULL, FLAG_SPIN},
    {"duty", required_argument, NULL, FLAG_DUTY},
    {"snr", required_argument, NULL, FLAG_SNR},
    {"orbit", required_argument, NULL, FLAG_ORBIT},
    {"dm", required_argument, NULL, FLAG_DM},
    {"samples", required_argument, NULL, FLAG_SAMPLES},
    {"duration", required_argument, NULL, FLAG_DURATION},
    {"sample-time-us", required_argument, NULL, FLAG_SAMPLE_TIME},
    {"channels", required_argument, NULL, FLAG_CHANNELS},
    {"centre-mhz", required_argument, NULL, FLAG_CENTRE},
    {"bandwidth-mhz", required_argument, NULL, FLAG_BANDWIDTH},
    {"bits", required_argument, NULL, FLAG_BITS},
    {"levels", required_argument, NULL, FLAG_LEVELS},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static Status parse_orbit(SimulatedPulsar *pulsar, const char *text, Error *err)
{
    double *values[] = {&pulsar->orbit_period_s, &pulsar->orbit_radius_lt_s,
                        &pulsar->orbit_phase_rad};
    const char *rest = text;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        char *end;
        *values[i] = strtod(rest, &end);
        if (end == rest || *end != (i + 1 < COUNT_OF(values) ? ':' : '\0') ||
            !(fabs(*values[i]) < 1e12))
            return fail(err, STATUS_BAD_VALUE, "--orbit: '%s' is not PERIOD:RADIUS:PHASE", text);
        rest = end + 1;
    }
    if (pulsar->orbit_period_s <= 0 || pulsar->orbit_radius_lt_s < 0)
        return fail(err, STATUS_BAD_VALUE,
                    "--orbit: the period must be positive, and the radius not negative");
    return STATUS_OK;
}

static Status parse_either(uint32_t *value, const char *name, uint32_t low, uint32_t high,
                           Error *err)
{
    if (parse_count(value, optarg, name, low, high, err) != STATUS_OK ||
        (*value != low && *value != high))
        return fail(err, STATUS_BAD_VALUE, "%s takes %u or %u, not '%s'", name, low, high, optarg);
    return STATUS_OK;
}

static Status parse_observation_flag(Options *options, int flag, Error *err)
{
    Simulation *simulation = &options->simulation;
    switch (flag) {
    case FLAG_DM:
        return parse_real(&simulation->pulsar.dm, optarg, "--dm", 0, MAX_DM, err);
    case FLAG_SAMPLES:
        options->duration_s = 0;
        return parse_count(&options->n_samples, optarg, "--samples", FEWEST_SAMPLES, UINT32_MAX,
                           err);
    case FLAG_DURATION:
        return parse_real(&options->duration_s, optarg, "--duration", 1e-6, 1e6, err);
    case FLAG_SAMPLE_TIME:
        return parse_real(&options->sample_time_us, optarg, "--sample-time-us", 1, 1e6, err);
    case FLAG_CHANNELS:
        return parse_count(&simulation->n_channels, optarg, "--channels", 2, MAX_CHANNELS, err);
    case FLAG_CENTRE:
        return parse_real(&simulation->centre_mhz, optarg, "--centre-mhz", 1, 1e6, err);
    case FLAG_BANDWIDTH:
        return parse_real(&simulation->bandwidth_mhz, optarg, "--bandwidth-mhz", 1e-3, 1e6, err);
    case FLAG_BITS:
        return parse_either(&simulation->filterbank_bits, "--bits", 8, 32, err);
    default:
        return parse_either(&simulation->wapp_levels, "--levels", 3, 9, err);
    }
}

static Status parse_flag(Options *options, int flag, char **argv, Error *err)
{
    SimulatedPulsar *pulsar = &options->simulation.pulsar;
    switch (flag) {
    case 'h':
        options->wants_help = true;
        return STATUS_OK;
    case 'o':
        options->output_path = optarg;
        return STATUS_OK;
    case FLAG_INTO:
        options->input_path = optarg;
        return STATUS_OK;
    case FLAG_SEED:
        return parse_count(&options->simulation.seed, optarg, "--seed", 0, UINT32_MAX, err);
    case FLAG_THREADS:
        return parse_count(&console.n_threads, optarg, "--nthreads", 1, MAX_THREADS, err);
    case FLAG_SPIN:
        return parse_real(&pulsar->spin_hz, optarg, "--spin", 1e-6, 1e6, err);
    case FLAG_DUTY:
        return parse_real(&pulsar->duty_cycle, optarg, "--duty", MIN_DUTY_CYCLE, MAX_DUTY_CYCLE,
                          err);
    case FLAG_SNR:
        return parse_real(&pulsar->snr, optarg, "--snr", 0, 1e6, err);
    case FLAG_ORBIT:
        return parse_orbit(pulsar, optarg, err);
    default:
        return command_bad_option(flag, argv, err);
    }
}

static Status settle_length(Options *options, Error *err)
{
    Simulation *simulation = &options->simulation;
    simulation->sample_time_s = options->sample_time_us / 1e6;
    const double n_samples = options->duration_s > 0
                                 ? round(options->duration_s / simulation->sample_time_s)
                                 : options->n_samples;
    if (n_samples < FEWEST_SAMPLES || n_samples > UINT32_MAX)
        return fail(err, STATUS_BAD_VALUE,
                    "--duration: %.0f samples are outside the range %d to %u", n_samples,
                    FEWEST_SAMPLES, UINT32_MAX);
    simulation->n_samples = (uint64_t)n_samples;
    return STATUS_OK;
}

static Status parse_options(Options *options, int argc, char **argv, Error *err)
{
    *options = (Options){
        .simulation = {.pulsar = {.spin_hz = 100, .duty_cycle = 0.05, .snr = 20},
                       .n_channels = 64,
                       .centre_mhz = 1440,
                       .bandwidth_mhz = 100,
                       .filterbank_bits = 8,
                       .wapp_levels = 3,
                       .seed = 1},
        .n_samples = 1 << 18,
        .sample_time_us = 64,
    };
    for (int flag, which = 0; (flag = getopt_long(argc, argv, ":ho:", long_flags, &which)) != -1;) {
        if (flag >= FLAG_DM)
            options->observation_flag = long_flags[which].name;
        TRY(flag >= FLAG_DM ? parse_observation_flag(options, flag, err)
                            : parse_flag(options, flag, argv, err));
    }
    if (options->wants_help)
        return STATUS_OK;
    if (optind < argc)
        return fail(err, STATUS_BAD_VALUE, "unexpected argument %s; see --help", argv[optind]);
    if (!options->output_path)
        return fail(err, STATUS_BAD_VALUE, "name the file to write with -o FILE; see --help");
    if (options->input_path && options->observation_flag)
        return fail(err, STATUS_BAD_VALUE, "--%s does not go with --into, whose file settles it",
                    options->observation_flag);
    return settle_length(options, err);
}

static Status simulate(Options *options, Error *err)
{
    Simulation *simulation = &options->simulation;
    if (options->input_path)
        return inject_into_file(options->output_path, options->input_path, &simulation->pulsar,
                                simulation->seed, &console, err);
    process_catch_interrupts();
    const Status status = simulation_write(simulation, options->output_path, &console, err);
    console_clear_bar();
    return status;
}

static int run(int argc, char **argv)
{
    Error err;
    Options options;
    Status status = parse_options(&options, argc, argv, &err);
    if (status == STATUS_OK && options.wants_help)
        fputs(help, stdout);
    else if (status == STATUS_OK)
        status = simulate(&options, &err);
    return command_finish(status, &err);
}

const Command simulate_command = {"simulate", "Write a simulated pulsar, or add one to a series",
                                  run};
