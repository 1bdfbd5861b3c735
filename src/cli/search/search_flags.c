#include "cli/search/search_flags.h"

#include "base/memory.h"
#include "flags/engine_flags.h"
#include "flags/orbit_flags.h"

#ifndef PERIASTRON_SLIM
#include "library/data_flags.h"
#include "telescope/file_claims.h"
#endif

#include <stdlib.h>

enum { DEFAULT_CHECKPOINT_INTERVAL_S = 60 };

static Status add_input(void *field, const char *path, Error *err)
{
    (void)err;
    SearchFlags *flags = field;
    flags->pairs[flags->n_pairs++].input = path;
    return STATUS_OK;
}

static Status add_output(void *field, const char *path, Error *err)
{
    (void)err;
    SearchFlags *flags = field;
    flags->pairs[flags->n_outputs++].output = path;
    return STATUS_OK;
}

static const Flag general_flags[] = {
    {"version", 'v', NULL, "show the version", SWITCH_AT(SearchFlags, version),
     .ends_parsing = true},
    {"debug", 'z', NULL, "also log the header and the thresholds", SWITCH_AT(SearchFlags, debug)},
    {0}};

static const Flag file_flags[] = {
    {"input-file", 'i', "FILE", "a work unit (.bin4 or .binary); may repeat", PARSED_BY(add_input),
     .refuses_empty = true},
    {"output-file", 'o', "FILE", "the result, one for each -i", PARSED_BY(add_output),
     .refuses_empty = true},
    {"template-bank-file", 't', "FILE", "the templates: the orbits to try",
     TEXT_AT(SearchFlags, bank_path), .refuses_empty = true},
    {"zaplist-file", 'l', "FILE", "frequencies spoilt by interference, used with -W",
     TEXT_AT(SearchFlags, zap_path), .refuses_empty = true},
    {"checkpoint-file", 'c', "FILE", "save progress here, and resume from it",
     TEXT_AT(SearchFlags, checkpoint_path), .refuses_empty = true},
    {"checkpoint-interval", 0, "SECONDS", "default 60; 0 is as often as possible",
     REAL_AT(SearchFlags, checkpoint_interval_s, 0, 1e9)},
    {"overwrite", 0, NULL, "search again although the result exists",
     SWITCH_AT(SearchFlags, overwrite)},
    {0}};

static const Flag setting_flags[] = {
    {"f0", 'f', "HZ", "highest spin frequency (default 250, up to 16000)",
     REAL_AT(SearchFlags, settings.f0_hz, 0, 16000)},
    {"false-alarm", 'A', "CHANCE", "for one spectrum (default 0.04, 0 to 1)",
     REAL_AT(SearchFlags, settings.false_alarm, 0, 1)},
    {"padding", 'P', "FACTOR", "padded length over the input's (default 1, up to 10)",
     REAL_AT(SearchFlags, settings.padding, 1, 10), GIVEN_AT(SearchFlags, padding_given)},
    {"whitening", 'W', NULL, "whiten the spectrum and zap interference",
     SWITCH_AT(SearchFlags, whiten)},
    {"box", 'B', "BINS", "width of the running median (default 1000, up to 250000)",
     COUNT_AT(SearchFlags, settings.box, 1, 250000), GIVEN_AT(SearchFlags, box_given)},
    {0}};

static const Flag stage_flags[] = {
    {"stages", 0, NULL,
     "search coarsely, then refine thousands of candidates. The next flags replace the orbits of "
     "known pulsars by another range",
     SWITCH_AT(SearchFlags, in_stages)},
    {0}};

#ifndef PERIASTRON_SLIM
static const Flag series_flags[] = {
    {"dm", 0, "DM", "dispersion measure in pc/cm^3, for a file with channels",
     REAL_AT(SearchFlags, choice.dm, 0, 1e5), GIVEN_AT(SearchFlags, choice.has_dm)},
    {0}};
#endif

static const FlagGroup groups[] = {
    {.flags = general_flags},
    {"Files", .flags = file_flags},
    {"The search", .flags = setting_flags},
    {"In place of a bank", .flags = stage_flags},
    {ORBIT_SPACE_FLAGS(SearchFlags, stages.space), LAST_GIVEN_AT(SearchFlags, orbit_flag)},
    {DEPTH_FLAGS(SearchFlags, stages), LAST_GIVEN_AT(SearchFlags, depth_flag)},
    {THREAD_FLAGS, LAST_GIVEN_AT(SearchFlags, thread_flag)},
    {ENGINE_FLAGS(SearchFlags, engine)},
#ifndef PERIASTRON_SLIM
    {READING_FLAGS(SearchFlags, choice.reading), LAST_GIVEN_AT(SearchFlags, choice_flag)},
    {.flags = series_flags, LAST_GIVEN_AT(SearchFlags, choice_flag)},
    {ZAP_FORMAT_FLAGS(SearchFlags, choice.reading)},
    {MASKING_FLAGS(SearchFlags, choice.cleaning), LAST_GIVEN_AT(SearchFlags, choice_flag)},
    {DOWNSAMPLING_FLAGS(SearchFlags, choice.cleaning), LAST_GIVEN_AT(SearchFlags, choice_flag)},
#endif
    {0}};

const Syntax search_syntax = {
    .usage = "[search] -i INPUT -o RESULT -t BANK [FLAG]...\n"
             "[search] -i INPUT -o RESULT --stages [FLAG]...\n"
             "COMMAND --help",
    .about = "Searches a time series for pulsars in binary orbits."
#ifndef PERIASTRON_SLIM
             "\nAn input may also be a raw WAPP, SIGPROC, PRESTO or PSRFITS file. Without -P or "
             "-B, its padding is 10 for a short series, down to 2 for a long one."
#endif
    ,
    .groups = groups,
    .notes = "Exit code: 0 done, 1 out of memory, 2 no zap list or an input of unknown type, 3 a "
             "file cannot be read or written, 4 a bad value or flag, 5 other, 130 interrupted.",
    .help_ends_parsing = true,
};

Status search_flags_parse(SearchFlags *flags, int argc, char **argv, Error *err)
{
    *flags = (SearchFlags){
        .pairs = allocate((size_t)argc, sizeof *flags->pairs, err),
        .settings = DEFAULT_SEARCH_SETTINGS,
        .stages = staged_default_request(),
        .engine = DEFAULT_ENGINE_OPTIONS,
        .checkpoint_interval_s = DEFAULT_CHECKPOINT_INTERVAL_S,
    };
    if (!flags->pairs)
        return STATUS_NO_MEMORY;
    CommandLine line;
    TRY(flags_parse(&line, flags, &search_syntax, argc, argv, err));
    flags->help = line.wants_help;
    if (flags->help || flags->version)
        return STATUS_OK;
    if (line.n_operands > 0)
        return fail(err, STATUS_BAD_VALUE, "'%s' belongs to no flag; see --help", line.operands[0]);
    if (flags->n_pairs == 0)
        return fail(err, STATUS_BAD_VALUE, "no input (-i) is given; see --help");
    if (flags->n_outputs != flags->n_pairs)
        return fail(err, STATUS_BAD_VALUE, "each -i needs its own -o, but there are %zu and %zu",
                    flags->n_pairs, flags->n_outputs);
    flags->stages.is_space_alone = flags->orbit_flag != NULL;
    if (flags->bank_path && flags->in_stages)
        return fail(err, STATUS_BAD_VALUE, "give either -t FILE or --stages, not both");
    if (!flags->in_stages && (flags->orbit_flag || flags->depth_flag))
        return fail(err, STATUS_BAD_VALUE, "--%s needs --stages",
                    flags->orbit_flag ? flags->orbit_flag : flags->depth_flag);
    if (!flags->bank_path && !flags->in_stages)
        return fail(err, STATUS_BAD_VALUE, "no template bank (-t) is given; see --help");
    return STATUS_OK;
}

Status search_flags_claim_files(const SearchFlags *flags, FileClaims *claims, Error *err)
{
    TRY(claim_input(claims, "the template bank", flags->bank_path, err));
    TRY(claim_input(claims, "the zap list", flags->zap_path, err));
    for (const FilePair *pair = flags->pairs; pair < flags->pairs + flags->n_pairs; pair++) {
#ifdef PERIASTRON_SLIM
        TRY(claim_input(claims, "an input", pair->input, err));
#else
        TRY(claim_observation(claims, &pair->input, 1, err));
#endif
        TRY(claim_output(claims, "a result", pair->output, err));
    }
    TRY(claim_output(claims, "the checkpoint", flags->checkpoint_path, err));
    return claim_output(claims, "the device journal", flags->engine.journal_path, err);
}
