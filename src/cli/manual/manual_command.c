#include "cli/manual/manual.h"

typedef enum { FORM_MAN, FORM_BASH, FORM_ZSH } Form;

static const char *const form_names[] = {"man", "bash", "zsh"};
static void (*const writers[])(FILE *, const Command *const *) = {
    man_page_write, bash_completion_write, zsh_completion_write};

typedef struct {
    Form form;
} Options;

static const Flag flags[] = {
    {"format", 0, "KIND", "man (the default), bash or zsh", CHOICE_AT(Options, form, form_names)},
    {0}};

static const FlagGroup groups[] = {{.flags = flags}, {0}};

static const Syntax syntax = {
    .usage = "manual [--format KIND]",
    .about = "Prints the man page, or the script with which a shell completes commands and flags.",
    .groups = groups,
};

static int run(int argc, char **argv)
{
    Error err;
    Options options = {FORM_MAN};
    CommandLine line;
    Status status = command_parse(&line, &options, &syntax, argc, argv, &err);
    if (status == STATUS_OK && line.n_operands > 0)
        status = fail(&err, STATUS_BAD_VALUE, "unexpected '%s'; see --help", line.operands[0]);
    if (status == STATUS_OK)
        writers[options.form](stdout, all_commands);
    return command_finish(status, &err);
}

const Command manual_command = {"manual", "Print the man page, or a shell's completion script", run,
                                &syntax};
