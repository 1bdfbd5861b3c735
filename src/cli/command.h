#ifndef PERIASTRON_CLI_COMMAND_H
#define PERIASTRON_CLI_COMMAND_H

#include "base/claims.h"
#include "base/version.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "flags/engine_flags.h"

#include <stdio.h>

/* A subcommand. The Makefile lists every src/FOLDER/NAME_command.c, and each defines
 * `const Command NAME_command`, so a build holds just the commands whose folders it links. */
typedef struct {
    const char *name;
    const char *summary; /* One line for --help. */
    /* argv[0] is the program as it was called; the command's name is not among the arguments.
     * Returns the exit code. */
    int (*run)(int argc, char **argv);
    const Syntax *syntax;
} Command;

/* A command that writes claims its inputs and outputs here first. They are held until the end. */
extern FileClaims command_files;

/* Gives a run by hand the user's cache folder. Nothing needs releasing. */
void engine_options_for_user(EngineOptions *options);

/* flags_parse(), except that --help is answered here and ends the program. */
Status command_parse(CommandLine *line, void *options, const Syntax *syntax, int argc, char **argv,
                     Error *err);

/* Logs err unless the status is STATUS_OK, and returns the exit code for the status. */
int command_finish(Status status, const Error *err);

/* Ends the program. Success becomes a failure if standard output could not be written. */
_Noreturn void command_exit(int exit_code);

/* process_exit_now(), after the check for leaks in a build that has one. */
_Noreturn void exit_without_teardown(int exit_code);

extern const Command *const all_commands[]; /* Ends with NULL. */

/* The list of commands, a line each. */
void command_print_list(FILE *stream);

#endif
