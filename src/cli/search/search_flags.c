#include "cli/search/search_flags.h"

#include "base/memory.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/engine_flags.h"
#include "os/path.h"

#include <stdlib.h>

enum { FLAG_CHECKPOINT_INTERVAL = 256, FLAG_OVERWRITE, FLAG_DM };
enum { DEFAULT_CHECKPOINT_INTERVAL_S = 60 };

static const char SHORT_FLAGS[] = ":i:o:t:l:c:f:A:P:WB:zhv" ENGINE_SHORT_FLAGS;

static const struct option LONG_FLAGS[] = {
    {"input-file", required_argument, NULL, 'i'},
    {"output-file", required_argument, NULL, 'o'},
    {"template-bank-file", required_argument, NULL, 't'},
    {"zaplist-file", required_argument, NULL, 'l'},
    {"checkpoint-file", required_argument, NULL, 'c'},
    {"f0", required_argument, NULL, 'f'},
    {"false-alarm", required_argument, NULL, 'A'},
    {"padding", required_argument, NULL, 'P'},
    {"whitening", no_argument, NULL, 'W'},
    {"box", required_argument, NULL, 'B'},
    {"debug", no_argument, NULL, 'z'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},
    {"checkpoint-interval", required_argument, NULL, FLAG_CHECKPOINT_INTERVAL},
    {"overwrite", no_argument, NULL, FLAG_OVERWRITE},
    ENGINE_LONG_FLAGS,
#ifndef PERIASTRON_SLIM
    {"dm", required_argument, NULL, FLAG_DM},
    READER_LONG_OPTIONS,
    ZAP_FORMAT_LONG_OPTION,
    CLEAN_LONG_OPTIONS,
#endif
    {0},
};

void search_flags_print_help(void)
{
    fputs(
        "Usage: periastron [search] -i INPUT -o RESULT -t BANK [FLAGS]\n"
        "       periastron COMMAND --help\n"
        "Searches a time series for pulsars in binary orbits.\n\n"
        "Files:\n"
        "  -i, --input-file FILE        a work unit (.bin4 or .binary); may repeat\n"
        "  -o, --output-file FILE       the result, one for each -i\n"
        "  -t, --template-bank-file FILE  the trial orbits\n"
        "  -l, --zaplist-file FILE      frequencies spoilt by interference, used with -W\n"
        "  -c, --checkpoint-file FILE   save progress here, and resume from it\n"
        "      --checkpoint-interval SECONDS  default 60; 0 is as often as possible\n"
        "      --overwrite              search again although the result exists\n\n"
        "The search:\n"
        "  -f, --f0 HZ                  highest spin frequency (default 250, up to 16000)\n"
        "  -A, --false-alarm CHANCE     for one spectrum (default 0.04, 0 to 1)\n"
        "  -P, --padding FACTOR         padded length over the input's (default 1, up to 10)\n"
        "  -W, --whitening              flatten the spectrum and zap interference\n"
        "  -B, --box BINS               width of the running median (default 1000, up to 250000)\n"
        "\nWhere it runs:\n",
        stdout);
    engine_flags_print_help(stdout);
#ifndef PERIASTRON_SLIM
    printf("\nAn input may also be a raw WAPP, SIGPROC, PRESTO or PSRFITS file:\n"
           "  --dm VALUE            dispersion measure in pc/cm^3, for a file with channels\n"
           "  -P FACTOR             without -P or -B, 10 for a short series, down to 2 for a long "
           "one\n"
           "%s%s%s",
           reader_flags_help, clean_flags_help, zap_format_help);
#endif
    fputs("\nOther:\n"
          "  -z, --debug                  also log the header and the thresholds\n"
          "  -h, --help                   show this text\n"
          "  -v, --version                show the version\n\n"
          "Exit code: 0 done, 1 out of memory, 2 no zap list or an input of unknown type,\n"
          "3 a file cannot be read or written, 4 a bad value or flag, 5 other, 130 interrupted.\n\n"
          "Commands:\n",
          stdout);
    command_print_list(stdout);
}

static Status parse_setting(SearchFlags *flags, int flag, char **argv, Error *err)
{
    SearchSettings *settings = &flags->settings;
    switch (flag) {
    case 'f':
        return parse_real(&settings->f0_hz, optarg, "--f0", 0, 16000, err);
    case 'A':
        return parse_real(&settings->false_alarm, optarg, "--false-alarm", 0, 1, err);
    case 'P':
        flags->padding_given = true;
        return parse_real(&settings->padding, optarg, "--padding", 1, 10, err);
    case 'B':
        flags->box_given = true;
        return parse_count(&settings->box, optarg, "--box", 1, 250000, err);
    case FLAG_CHECKPOINT_INTERVAL:
        return parse_real(&flags->checkpoint_interval_s, optarg, "--checkpoint-interval", 0, 1e9,
                          err);
    default:
        break;
    }
    if (is_engine_flag(flag))
        return engine_flag_parse(&flags->engine, flag, optarg, err);
#ifndef PERIASTRON_SLIM
    flags->choice_given |= flag != READER_FLAG_ZAP_FORMAT;
    flags->choice.has_dm |= flag == FLAG_DM;
    if (flag == FLAG_DM)
        return parse_real(&flags->choice.dm, optarg, "--dm", 0, 1e5, err);
    if (is_reader_flag(flag))
        return reader_flag_parse(&flags->choice.reading, flag, optarg, err);
    if (is_clean_flag(flag))
        return clean_flag_parse(&flags->choice.cleaning, flag, optarg, err);
#endif
    return command_bad_option(flag, argv, err);
}

static const char **path_of_flag(SearchFlags *flags, int flag, size_t *n_outputs)
{
    switch (flag) {
    case 'i':
        return &flags->pairs[flags->n_pairs++].input;
    case 'o':
        return &flags->pairs[(*n_outputs)++].output;
    case 't':
        return &flags->bank_path;
    case 'l':
        return &flags->zap_path;
    case 'c':
        return &flags->checkpoint_path;
    default:
        return NULL;
    }
}

static bool *switch_of_flag(SearchFlags *flags, int flag)
{
    switch (flag) {
    case 'W':
        return &flags->settings.whiten;
    case 'z':
        return &flags->debug;
    case 'h':
        return &flags->help;
    case 'v':
        return &flags->version;
    case FLAG_OVERWRITE:
        return &flags->overwrite;
    default:
        return NULL;
    }
}

Status search_flags_parse(SearchFlags *flags, int argc, char **argv, Error *err)
{
    *flags = (SearchFlags){
        .pairs = allocate((size_t)argc, sizeof *flags->pairs, err),
        .settings = DEFAULT_SEARCH_SETTINGS,
        .engine = DEFAULT_ENGINE_OPTIONS,
        .checkpoint_interval_s = DEFAULT_CHECKPOINT_INTERVAL_S,
    };
    if (!flags->pairs)
        return STATUS_NO_MEMORY;
    size_t n_outputs = 0;
    for (int flag; (flag = getopt_long(argc, argv, SHORT_FLAGS, LONG_FLAGS, NULL)) != -1;) {
        const char **path = path_of_flag(flags, flag, &n_outputs);
        bool *setting = switch_of_flag(flags, flag);
        if (path && *optarg == '\0')
            return fail(err, STATUS_BAD_VALUE, "-%c: the file name is empty", flag);
        if (path)
            *path = optarg;
        else if (setting)
            *setting = true;
        else
            TRY(parse_setting(flags, flag, argv, err));
        if (flags->help || flags->version)
            return STATUS_OK;
    }
    if (optind < argc)
        return fail(err, STATUS_BAD_VALUE, "'%s' belongs to no flag; see --help", argv[optind]);
    if (flags->n_pairs == 0)
        return fail(err, STATUS_BAD_VALUE, "no input (-i) is given; see --help");
    if (n_outputs != flags->n_pairs)
        return fail(err, STATUS_BAD_VALUE, "each -i needs its own -o, but there are %zu and %zu",
                    flags->n_pairs, n_outputs);
    if (!flags->bank_path)
        return fail(err, STATUS_BAD_VALUE, "no template bank (-t) is given; see --help");
    return STATUS_OK;
}

typedef struct {
    const char *role, *path;
    FileIdentity identity;
} NamedFile;

static void add_file(NamedFile *files, size_t *count, const char *role, const char *path)
{
    if (path)
        files[(*count)++] = (NamedFile){role, path, path_identity(path)};
}

Status search_flags_check_paths(const SearchFlags *flags, Error *err)
{
    NamedFile *files = allocate(2 * flags->n_pairs + 3, sizeof *files, err);
    if (!files)
        return STATUS_NO_MEMORY;
    size_t count = 0;
    add_file(files, &count, "the template bank", flags->bank_path);
    add_file(files, &count, "the zap list", flags->zap_path);
    for (size_t i = 0; i < flags->n_pairs; i++)
        add_file(files, &count, "an input", flags->pairs[i].input);
    const size_t n_read = count;
    for (size_t i = 0; i < flags->n_pairs; i++)
        add_file(files, &count, "a result", flags->pairs[i].output);
    add_file(files, &count, "the checkpoint", flags->checkpoint_path);

    Status status = STATUS_OK;
    for (size_t written = n_read; written < count && status == STATUS_OK; written++)
        for (size_t other = 0; other < written && status == STATUS_OK; other++)
            if (is_same_file(files[written].identity, files[other].identity))
                status = fail(err, STATUS_BAD_VALUE, "%s: cannot be %s, since it is also %s",
                              files[written].path, files[written].role, files[other].role);
    free(files);
    return status;
}
