#ifndef PERIASTRON_FLAGS_FLAG_H
#define PERIASTRON_FLAGS_FLAG_H

#include "base/caller.h"

/* Settings, described by tables from which a command's parsing, its --help and the library's
 * periastron_set() all come:
 *
 *     static const Flag flags[] = {
 *         {"output", 'o', "FILE", "where to write", TEXT_AT(Options, path)},
 *         {"dm", 0, "DM", "in pc/cm^3", REAL_AT(Options, dm, 0, 1e5), GIVEN_AT(Options, has_dm)},
 *         {0}};
 *     static const FlagGroup groups[] = {{.flags = flags}, {READING_FLAGS(Options, reading)}, {0}};
 *
 * A flag that is not given leaves its field alone, so the defaults are what the options held. */

typedef enum { FLAG_SWITCH, FLAG_TEXT, FLAG_COUNT, FLAG_REAL, FLAG_CHOICE, FLAG_CUSTOM } FlagKind;

typedef struct {
    const char *name;       /* Without the dashes. Any prefix that no other shares will do. */
    char letter;            /* Or 0. */
    const char *value_name; /* NULL for a switch. */
    const char *help;       /* One paragraph, with the default in it. */

    /* Set by the macros below. */
    FlagKind kind;
    size_t offset;
    double low, high;
    const char *const *choices; /* Indexed by value; NULL for a value that cannot be typed. */
    size_t n_choices;
    Status (*parse)(void *field, const char *text, Error *err);
    size_t given_mark; /* An offset plus 1, or 0. */

    bool refuses_empty; /* For the name of a file. */
    bool blames_value;  /* A wrong choice is "'x' is not a or b", not "takes a or b, not 'x'". */
    bool ends_parsing;  /* What follows it is not read. */
} Flag;

/* offsetof() that compiles only for a member of the right type. An enum passes as uint32_t. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define OFFSET_AS(Wanted, Type, member)                                                            \
    _Generic(((Type *)0)->member, Wanted : offsetof(Type, member))
// NOLINTEND(bugprone-macro-parentheses)

#define SWITCH_AT(Type, member) .kind = FLAG_SWITCH, .offset = OFFSET_AS(bool, Type, member)
#define TEXT_AT(Type, member) .kind = FLAG_TEXT, .offset = OFFSET_AS(const char *, Type, member)
#define COUNT_AT(Type, member, least, most)                                                        \
    .kind = FLAG_COUNT, .offset = OFFSET_AS(uint32_t, Type, member), .low = (least), .high = (most)
#define REAL_AT(Type, member, least, most)                                                         \
    .kind = FLAG_REAL, .offset = OFFSET_AS(double, Type, member), .low = (least), .high = (most)
#define CHOICE_AT(Type, member, names)                                                             \
    .kind = FLAG_CHOICE, .offset = OFFSET_AS(uint32_t, Type, member), .choices = (names),          \
    .n_choices = COUNT_OF(names)
/* The parser gets the member's address, or with PARSED_BY that of the whole structure. */
#define PARSED_AT(Type, member, parser) PARSED_BY(parser), .offset = offsetof(Type, member)
#define PARSED_BY(parser) .kind = FLAG_CUSTOM, .parse = (parser)
/* In addition to one of those: a bool to set when the flag is given. */
#define GIVEN_AT(Type, member) .given_mark = (OFFSET_AS(bool, Type, member) + 1)

/* A table as one command uses it. */
typedef struct {
    const char *heading; /* NULL goes on under the previous one. */
    const Flag *flags;   /* Ends with {0}. */
    size_t offset;       /* Of the structure that the table fills, within the command's options. */
    size_t last_given_mark;
    bool fills_caller; /* And not the options. */
} FlagGroup;

/* A text among the command's options that gets the name of each flag given from the group. */
#define LAST_GIVEN_AT(Type, member) .last_given_mark = (OFFSET_AS(const char *, Type, member) + 1)

/* Every command also takes -h and --help. */
typedef struct {
    const char *usage;       /* What follows "periastron", with a line for each form. */
    const char *about;       /* Paragraphs, a line each, to go before the flags. */
    const FlagGroup *groups; /* Ends with {0}. */
    const char *notes;       /* Paragraphs to go after them, or NULL. */
    bool help_ends_parsing;  /* Otherwise a bad flag after --help is still refused. */
    bool keeps_order;        /* Of the flags and the words that belong to none. */
} Syntax;

/* Parses a flag's value into the command's options or, if its group says so, into the caller. Texts
 * are not copied, and that of a switch is not read. */
Status flag_store(void *options, Caller *caller, const FlagGroup *group, const Flag *flag,
                  const char *text, Error *err);

/* By its whole name, with its group; or NULL. */
const Flag *flag_find(const FlagGroup **group, const FlagGroup *groups, const char *name);

#endif
