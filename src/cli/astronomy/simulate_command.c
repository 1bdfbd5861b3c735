#include "base/parse.h"
#include "cli/command.h"
#include "flags/engine_flags.h"
#include "library/data_flags.h"
#include "library/orbit_flag.h"
#include "model/dispersion.h"
#include "os/process.h"
#include "simulate/inject.h"
#include "simulate/simulate.h"
#include "telescope/file_claims.h"

#include <math.h>

enum { FEWEST_SAMPLES = 16 };

typedef struct {
    Simulation simulation;
    const char *output_path, *input_path;
    ReaderOptions reading;
    uint32_t n_samples;
    double duration_s, sample_time_us;
    const char *observation_flag; /* The last one given that --into has no use for. */
} Options;

static Status parse_orbit(void *field, const char *text, Error *err)
{
    SimulatedPulsar *pulsar = field;
    DelayKind kind;
    double values[MAX_ORBIT_PARAMETERS] = {0};
    TRY(parse_orbit_flag(&kind, values, text, err));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!(fabs(values[i]) < 1e12))
            return fail(err, STATUS_BAD_VALUE, "--orbit: '%s' is not PERIOD:RADIUS:PHASE", text);
    if (values[0] <= 0 || values[1] < 0)
        return fail(err, STATUS_BAD_VALUE,
                    "--orbit: the period must be positive, and the radius not negative");
    pulsar->orbit = orbit_make(kind, values);
    const char *fault = kind == DELAY_CIRCULAR ? NULL : orbit_fault(&pulsar->orbit);
    return fault ? fail(err, STATUS_BAD_VALUE, "--orbit: %s", fault) : STATUS_OK;
}

static Status parse_either(uint32_t *value, const char *text, const char *name, uint32_t low,
                           uint32_t high, Error *err)
{
    if (parse_count(value, text, name, low, high, err) != STATUS_OK ||
        (*value != low && *value != high))
        return fail(err, STATUS_BAD_VALUE, "%s takes %u or %u, not '%s'", name, low, high, text);
    return STATUS_OK;
}

static Status parse_bits(void *bits, const char *text, Error *err)
{
    return parse_either(bits, text, "--bits", 8, 32, err);
}

static Status parse_levels(void *levels, const char *text, Error *err)
{
    return parse_either(levels, text, "--levels", 3, 9, err);
}

/* Of --samples and --duration, the later counts. */
static Status parse_samples(void *field, const char *text, Error *err)
{
    Options *options = field;
    options->duration_s = 0;
    return parse_count(&options->n_samples, text, "--samples", FEWEST_SAMPLES, UINT32_MAX, err);
}

static const Flag flags[] = {
    {"output", 'o', "FILE",
     "a work unit (.bin4, .binary), a PRESTO or SIGPROC series (.dat, .tim), a filterbank (.fil) "
     "or raw WAPP data (.wapp)",
     TEXT_AT(Options, output_path)},
    {"into", 0, "SERIES", "take the noise and the header from this file",
     TEXT_AT(Options, input_path)},
    {"seed", 0, "N", "the same seed gives the same file (1)",
     COUNT_AT(Options, simulation.seed, 0, UINT32_MAX)},
    {0}};

static const Flag pulsar_flags[] = {
    {"spin", 0, "HZ", "its spin frequency (100)", REAL_AT(SimulatedPulsar, spin_hz, 1e-6, 1e6)},
    {"duty", 0, "SHARE", "the pulse's width at half height, 0.0005 to 0.5 of a turn (0.05)",
     REAL_AT(SimulatedPulsar, duty_cycle, MIN_DUTY_CYCLE, MAX_DUTY_CYCLE)},
    {"snr", 0, "RATIO", "its signal-to-noise ratio before smearing; 0 for none (20)",
     REAL_AT(SimulatedPulsar, snr, 0, 1e6)},
    {"orbit", 0, "PERIOD:RADIUS:PHASE", ORBIT_FLAG_HELP, PARSED_BY(parse_orbit)},
    {0}};

static const Flag observation_flags[] = {
    {"dm", 0, "DM", "the pulsar's dispersion measure in pc/cm^3 (0)",
     REAL_AT(Options, simulation.pulsar.dm, 0, MAX_DM)},
    {"samples", 0, "N", "the length (262144)", PARSED_BY(parse_samples)},
    {"duration", 0, "SECONDS", "the same, as a time", REAL_AT(Options, duration_s, 1e-6, 1e6)},
    {"sample-time-us", 0, "US", "the sample time in microseconds (64)",
     REAL_AT(Options, sample_time_us, 1, 1e6)},
    {"channels", 0, "N", "channels, or WAPP lags (64)",
     COUNT_AT(Options, simulation.n_channels, 2, MAX_CHANNELS)},
    {"centre-mhz", 0, "MHZ", "the band's centre (1440)",
     REAL_AT(Options, simulation.centre_mhz, 1, 1e6)},
    {"bandwidth-mhz", 0, "MHZ", "its width (100)",
     REAL_AT(Options, simulation.bandwidth_mhz, 1e-3, 1e6)},
    {"bits", 0, "N", "a filterbank's depth: 8 or 32 (8)",
     PARSED_AT(Options, simulation.filterbank_bits, parse_bits)},
    {"levels", 0, "N", "the WAPP's quantiser: 3 or 9 (3)",
     PARSED_AT(Options, simulation.wapp_levels, parse_levels)},
    {0}};

static const FlagGroup groups[] = {
    {.flags = flags},
    {"The pulsar", pulsar_flags, .offset = OFFSET_AS(SimulatedPulsar, Options, simulation.pulsar)},
    {"The observation, unless --into gives it", observation_flags,
     LAST_GIVEN_AT(Options, observation_flag)},
    {"The part of the series that --into gives", SPAN_FLAGS(Options, reading)},
    {THREAD_FLAGS},
    {0}};

static const Syntax syntax = {
    .usage = "simulate [FLAG]... -o FILE\n"
             "simulate [FLAG]... --into SERIES -o FILE",
    .about = "Writes a pulsar in Gaussian noise, or adds one to an existing time series.",
    .groups = groups,
};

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
    CommandLine line;
    TRY(command_parse(&line, options, &syntax, argc, argv, err));
    if (line.n_operands > 0)
        return fail(err, STATUS_BAD_VALUE, "unexpected argument %s; see --help", line.operands[0]);
    if (!options->output_path)
        return fail(err, STATUS_BAD_VALUE, "name the file to write with -o FILE; see --help");
    if (options->input_path && options->observation_flag)
        return fail(err, STATUS_BAD_VALUE, "--%s does not go with --into, whose file settles it",
                    options->observation_flag);
    if (!options->input_path && !time_span_is_all(options->reading.span))
        return fail(err, STATUS_BAD_VALUE,
                    "--start and --length go with --into; a new file takes --duration");
    return settle_length(options, err);
}

static Status simulate(Options *options, int argc, char **argv, Error *err)
{
    TRY(parse_options(options, argc, argv, err));
    Simulation *simulation = &options->simulation;
    TRY(claim_observation(&command_files, &options->input_path, options->input_path != NULL, err));
    TRY(claim_series_output(&command_files, options->output_path, err));
    if (options->input_path)
        return inject_into_file(options->output_path, options->input_path, &options->reading,
                                &simulation->pulsar, simulation->seed, &console, err);
    process_catch_interrupts();
    const Status status = simulation_write(simulation, options->output_path, &console, err);
    console_clear_bar();
    return status;
}

static int run(int argc, char **argv)
{
    Error err;
    Options options;
    return command_finish(simulate(&options, argc, argv, &err), &err);
}

const Command simulate_command = {"simulate", "Write a simulated pulsar, or add one to a series",
                                  run, &syntax};
