#include "cli/flags.h"

#include "cli/console.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

/* getopt_long's codes are a flag's letter, or else its place in the list plus FIRST_LONG_CODE. */
enum { MAX_FLAGS = 96, OPERAND_CODE = 1, FIRST_LONG_CODE = 256 };
enum { MAX_KEPT_PREFIXES = 256, MAX_PREFIX_BYTES = 24 };

#define READING_1_0 " beam flip-band sample-sign lag-window"
#define MASKING_1_0 " no-mask ignore-mhz"
#define ENGINE_1_0 " engine device nthreads device-memory-limit no-fallback kernels"

/* Release 1.0's flags, by the first word of each command's usage. A prefix that was unique among
 * them keeps its meaning, whatever flags have come since. */
static const char *const FLAGS_1_0[][2] = {
    {"[search]", " input-file output-file template-bank-file zaplist-file checkpoint-file"
                 " checkpoint-interval overwrite f0 false-alarm padding whitening box dm downsample"
                 " zap-format debug version" ENGINE_1_0 READING_1_0 MASKING_1_0},
    {"devices", ""},
    {"selftest", ENGINE_1_0},
    {"validate", " tolerance identical"},
    {"bank", " output check duration f0 period pulsar-mass companion-mass alpha mismatch coverage"
             " spread seed trials nthreads"},
    {"dedisperse", " dm output format name list nthreads downsample" READING_1_0 MASKING_1_0},
    {"fold", " output frequency orbit dm result row nthreads" READING_1_0 MASKING_1_0},
    {"info", " json join values skip zap-format" READING_1_0},
    {"sift", " output members top zaplist-file zap-format workunit dm duration f0 templates"},
    {"simulate", " output into seed nthreads spin duty snr orbit dm samples duration"
                 " sample-time-us channels centre-mhz bandwidth-mhz bits levels"},
    {"survey", " output dm f0 padding template-bank-file no-orbits zaplist-file fold scratch-limit"
               " overwrite zap-format downsample" ENGINE_1_0 READING_1_0 MASKING_1_0},
};

const Flag help_flag = {"help", 'h', NULL, "show this text", .kind = FLAG_SWITCH};

/* All of a command's flags, in the forms that getopt_long takes. */
typedef struct {
    const Flag *flags[MAX_FLAGS];
    const FlagGroup *groups[MAX_FLAGS];
    struct option names[MAX_FLAGS + MAX_KEPT_PREFIXES + 1]; /* The flags', then the prefixes. */
    char prefixes[MAX_KEPT_PREFIXES][MAX_PREFIX_BYTES];
    char letters[2 * MAX_FLAGS + 3];
    size_t count, n_letters, n_prefixes;
} FlagList;

static void list_flag(FlagList *list, const Flag *flag, const FlagGroup *group)
{
    assert(list->count < MAX_FLAGS);
    const size_t i = list->count++;
    const int code = flag->letter ? flag->letter : FIRST_LONG_CODE + (int)i;
    const bool has_value = flag->kind != FLAG_SWITCH;
    list->flags[i] = flag;
    list->groups[i] = group;
    list->names[i] =
        (struct option){flag->name, has_value ? required_argument : no_argument, NULL, code};
    if (flag->letter)
        list->letters[list->n_letters++] = flag->letter;
    if (flag->letter && has_value)
        list->letters[list->n_letters++] = ':';
}

static bool was_in_1_0(const Flag *flag, const char *usage)
{
    const size_t length = strlen(flag->name);
    for (size_t c = 0; usage && c < COUNT_OF(FLAGS_1_0); c++) {
        if (strncmp(usage, FLAGS_1_0[c][0], strlen(FLAGS_1_0[c][0])) != 0)
            continue;
        for (const char *at = FLAGS_1_0[c][1]; (at = strstr(at, flag->name)); at++)
            if (at[-1] == ' ' && (at[length] == ' ' || !at[length]))
                return true;
    }
    return flag == &help_flag;
}

/* Each prefix becomes a name of its own, since getopt_long prefers a whole name. */
static void keep_prefixes_of_1_0(FlagList *list, const char *usage)
{
    bool is_old[MAX_FLAGS];
    for (size_t i = 0; i < list->count; i++)
        is_old[i] = was_in_1_0(list->flags[i], usage);
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->names[i].name;
        for (size_t length = 1; is_old[i] && name[length]; length++) {
            size_t n_old = 0, n_new = 0;
            for (size_t k = 0; k < list->count; k++)
                *(is_old[k] ? &n_old : &n_new) += strncmp(list->names[k].name, name, length) == 0;
            if (n_old > 1 || n_new == 0)
                continue;
            assert(list->n_prefixes < MAX_KEPT_PREFIXES && length < MAX_PREFIX_BYTES);
            struct option *prefix = &list->names[list->count + list->n_prefixes];
            *prefix = list->names[i];
            prefix->name = memcpy(list->prefixes[list->n_prefixes++], name, length);
        }
    }
}

static void list_flags(FlagList *list, const Syntax *syntax)
{
    *list = (FlagList){0};
    if (syntax->keeps_order)
        list->letters[list->n_letters++] = '-';
    list->letters[list->n_letters++] = ':';
    for (const FlagGroup *group = syntax->groups; group->flags; group++)
        for (const Flag *flag = group->flags; flag->name; flag++)
            list_flag(list, flag, group);
    list_flag(list, &help_flag, NULL);
    keep_prefixes_of_1_0(list, syntax->usage);
}

static Status refuse_word(int code, const char *word, Error *err)
{
    if (code == ':')
        return fail(err, STATUS_BAD_VALUE, "%s needs a value", word);
    if (optopt > ' ' && optopt <= '~' && strncmp(word, "--", 2) != 0)
        return fail(err, STATUS_BAD_VALUE, "unknown flag -%c; see --help", optopt);
    return fail(err, STATUS_BAD_VALUE, "unknown flag %s; see --help", word);
}

Status flags_hand_over(CommandLine *line, const FlagTaker *taker, const Syntax *syntax, int argc,
                       char **argv, Error *err)
{
    *line = (CommandLine){0};
    FlagList list;
    list_flags(&list, syntax);
    optind = 0; /* Starts getopt_long afresh. */
    for (int code; (code = getopt_long(argc, argv, list.letters, list.names, NULL)) != -1;) {
        if (code == OPERAND_CODE && syntax->keeps_order) {
            taker->take_operand(taker->context, optarg);
            continue;
        }
        size_t i = 0;
        while (i < list.count && list.names[i].val != code)
            i++;
        if (i == list.count)
            return refuse_word(code, argv[optind - 1], err);
        if (list.flags[i] == &help_flag)
            line->wants_help = true;
        else
            TRY(taker->take_flag(taker->context, list.groups[i], list.flags[i], optarg, err));
        if (list.flags[i]->ends_parsing || (line->wants_help && syntax->help_ends_parsing))
            return STATUS_OK;
    }
    while (syntax->keeps_order && optind < argc)
        taker->take_operand(taker->context, argv[optind++]);
    line->operands = (const char *const *)argv + optind;
    line->n_operands = (size_t)(argc - optind);
    return STATUS_OK;
}

static Status store(void *options, const FlagGroup *group, const Flag *flag, const char *text,
                    Error *err)
{
    return flag_store(options, &console, group, flag, text, err);
}

Status flags_parse(CommandLine *line, void *options, const Syntax *syntax, int argc, char **argv,
                   Error *err)
{
    assert(!syntax->keeps_order);
    return flags_hand_over(line, &(FlagTaker){options, .take_flag = store}, syntax, argc, argv,
                           err);
}
