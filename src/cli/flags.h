#ifndef PERIASTRON_CLI_FLAGS_H
#define PERIASTRON_CLI_FLAGS_H

#include "flags/flag.h"

#include <stdio.h>

/* A command line, read and explained by the tables of flags/flag.h. */

/* What a command line holds besides the options. */
typedef struct {
    const char *const *operands; /* Within argv. None if the syntax keeps their order. */
    size_t n_operands;
    bool wants_help;
} CommandLine;

/* Stores each flag in *options, whose texts then point into argv, or in the console. Reorders argv.
 * A bad flag is STATUS_BAD_VALUE, and those before it stay stored. For one thread at a time. */
Status flags_parse(CommandLine *line, void *options, const Syntax *syntax, int argc, char **argv,
                   Error *err);

/* The same, for one who stores them in another way, or needs the operands in their order. */
typedef struct {
    void *context;
    Status (*take_flag)(void *context, const FlagGroup *group, const Flag *flag, const char *text,
                        Error *err);
    void (*take_operand)(void *context, const char *word); /* If the syntax keeps their order. */
} FlagTaker;

Status flags_hand_over(CommandLine *line, const FlagTaker *taker, const Syntax *syntax, int argc,
                       char **argv, Error *err);

/* The caller checks the stream for errors. */
void flags_print_help(FILE *stream, const Syntax *syntax);

extern const Flag help_flag;

#endif
