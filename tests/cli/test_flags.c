#include "check.h"
#include "cli/flags.h"

#include <string.h>

typedef enum { SHAPE_UNSAID, SHAPE_ROUND, SHAPE_FLAT, SHAPE_BENT } Shape;

typedef struct {
    double width;
    bool has_width;
    Shape shape, outline;
} Part;

typedef struct {
    const char *path, *part_flag;
    bool loud, last;
    uint32_t count;
    size_t word_length;
    Part part;
    uint32_t count_at_operand[4], n_operands;
} Options;

static const char *const shape_names[] = {
    [SHAPE_ROUND] = "round", [SHAPE_FLAT] = "flat", [SHAPE_BENT] = "bent"};

static Status measure_word(void *length, const char *text, Error *err)
{
    *(size_t *)length = strlen(text);
    return *text ? STATUS_OK : fail(err, STATUS_FILE, "no word");
}

static void note_operand(void *context, const char *word)
{
    Options *options = context;
    CHECK(*word && options->n_operands < COUNT_OF(options->count_at_operand));
    options->count_at_operand[options->n_operands++] = options->count;
}

static const Flag own_flags[] = {
    {"path", 'p', "FILE", "where", TEXT_AT(Options, path), .refuses_empty = true},
    {"loud", 'l', NULL, "shout", SWITCH_AT(Options, loud)},
    {"last", 0, NULL, "stop", SWITCH_AT(Options, last), .ends_parsing = true},
    {"count", 0, "N", "how many", COUNT_AT(Options, count, 1, UINT32_MAX)},
    {"word", 0, "A_VALUE_WITH_A_LONG_NAME",
     "a word, of which only the length is kept, and whose help does not fit on one line",
     PARSED_AT(Options, word_length, measure_word)},
    {0}};

static const Flag part_flags[] = {
    {"width", 'w', "W", "how wide", REAL_AT(Part, width, -1, 1), GIVEN_AT(Part, has_width)},
    {"shape", 0, "NAME", "inside", CHOICE_AT(Part, shape, shape_names)},
    {"outline", 0, "NAME", "outside", CHOICE_AT(Part, outline, shape_names), .blames_value = true},
    {0}};

static const FlagGroup groups[] = {
    {.flags = own_flags},
    {"The part", part_flags, OFFSET_AS(Part, Options, part), LAST_GIVEN_AT(Options, part_flag)},
    {0}};

static const Syntax plain = {"try FILE\ntry --last", "Tries.\nAgain.", groups, .notes = "The end."};

static Options options;
static CommandLine line;

static Status store(void *context, const FlagGroup *group, const Flag *flag, const char *text,
                    Error *err)
{
    return flag_store(context, &test_caller, group, flag, text, err);
}

/* Words are parted by single spaces, and '' is an empty one. */
static Status parse(const Syntax *syntax, const char *command_line)
{
    static char text[256], *argv[32];
    snprintf(text, sizeof text, "try %s", command_line);
    int argc = 0;
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        argv[argc++] = strcmp(word, "''") == 0 ? word + 2 : word;
    argv[argc] = NULL;
    options = (Options){.count = 7, .part.width = 0.5};
    if (syntax->keeps_order)
        return flags_hand_over(&line, &(FlagTaker){&options, store, note_operand}, syntax, argc,
                               argv, &test_error);
    return flags_parse(&line, &options, syntax, argc, argv, &test_error);
}

TEST(flags_store_each_kind_of_value)
{
    CHECK_OK(parse(&plain, "-lpfile --count=4294967295 --word abc -w -1 --shape bent"));
    CHECK(options.loud && strcmp(options.path, "file") == 0 && options.count == UINT32_MAX);
    CHECK(options.word_length == 3 && options.part.width == -1 && options.part.shape == SHAPE_BENT);
    CHECK(options.part.has_width && strcmp(options.part_flag, "shape") == 0);
    CHECK(line.n_operands == 0 && !line.wants_help);
}

TEST(flags_not_given_keep_their_defaults)
{
    CHECK_OK(parse(&plain, "--loud"));
    CHECK(options.count == 7 && options.part.width == 0.5 && options.part.shape == SHAPE_UNSAID);
    CHECK(!options.path && !options.part.has_width && !options.part_flag);
}

TEST(flags_may_be_shortened_repeated_and_mixed_with_operands)
{
    CHECK_OK(parse(&plain, "a --c 1 b --cou 2 -- --loud"));
    CHECK(options.count == 2 && !options.loud && line.n_operands == 3);
    CHECK(strcmp(line.operands[0], "a") == 0 && strcmp(line.operands[2], "--loud") == 0);
}

TEST(flags_reach_a_taker_of_operands_in_order)
{
    const Syntax ordered = {.groups = groups, .keeps_order = true};
    CHECK_OK(parse(&ordered, "a --count 1 b --count 2 -- -c"));
    CHECK(options.n_operands == 3 && line.n_operands == 0);
    CHECK(memcmp(options.count_at_operand, (uint32_t[]){7, 1, 2}, 3 * sizeof(uint32_t)) == 0);
}

TEST(flags_that_are_bad_are_named)
{
    static const char *const cases[][2] = {
        {"--nothing", "unknown flag --nothing; see --help"},
        {"-lx", "unknown flag -x; see --help"},
        {"--l", "unknown flag --l; see --help"},
        {"--loud=1", "unknown flag --loud=1; see --help"},
        {"--cou", "--cou needs a value"},
        {"-p ''", "-p: the file name is empty"},
        {"--count 1.5", "--count: 1.5 is not a whole number"},
        {"--count 0", "--count: 0 is outside the range 1 to 4294967295"},
        {"-w 1.01", "--width: 1.01 is outside the range -1 to 1"},
        {"-w nan", "--width: 'nan' is not a number"},
        {"--shape ro", "--shape takes round, flat or bent, not 'ro'"},
        {"--outline ''", "--outline: '' is not round, flat or bent"},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        CHECK_THAT(parse(&plain, cases[c][0]) == STATUS_BAD_VALUE, "%s passed", cases[c][0]);
        CHECK_THAT(strcmp(test_error.text, cases[c][1]) == 0, "%s", test_error.text);
    }
    CHECK(parse(&plain, "--word ''") == STATUS_FILE);
}

TEST(flags_end_parsing_only_where_the_table_says)
{
    CHECK_OK(parse(&plain, "--last --nothing"));
    CHECK(options.last);
    CHECK(parse(&plain, "--help --nothing") == STATUS_BAD_VALUE);
    CHECK_OK(parse(&(Syntax){.groups = groups, .help_ends_parsing = true}, "-h --nothing"));
    CHECK(line.wants_help);
}

TEST(flags_all_show_in_the_help)
{
    static const char expected[] =
        "Usage: periastron try FILE\n"
        "       periastron try --last\n\n"
        "Tries.\nAgain.\n\n"
        "  -h, --help                  show this text\n"
        "  -p, --path FILE             where\n"
        "  -l, --loud                  shout\n"
        "      --last                  stop\n"
        "      --count N               how many\n"
        "      --word A_VALUE_WITH_A_LONG_NAME\n"
        "                              a word, of which only the length is kept, and whose "
        "help does not\n"
        "                              fit on one line\n\n"
        "The part:\n"
        "  -w, --width W               how wide\n"
        "      --shape NAME            inside\n"
        "      --outline NAME          outside\n\n"
        "The end.\n";
    char text[2 * sizeof expected] = "";
    FILE *stream = tmpfile();
    CHECK(stream);
    flags_print_help(stream, &plain);
    rewind(stream);
    CHECK(fread(text, 1, sizeof text - 1, stream) > 0 && fclose(stream) == 0);
    CHECK_THAT(strcmp(text, expected) == 0, "%s", text);
}
