#include "cli/command.h"

#include <string.h>

#define DECLARE_COMMAND(name) extern const Command name##_command;
#define LIST_COMMAND(name) &name##_command,

EACH_COMMAND(DECLARE_COMMAND)
const Command *const all_commands[] = {EACH_COMMAND(LIST_COMMAND) NULL};

void command_print_list(FILE *stream)
{
    for (const Command *const *command = all_commands; *command; command++)
        fprintf(stream, "  %-11s %s\n", (*command)->name, (*command)->summary);
}

static const Command *find_command(const char *name)
{
    for (const Command *const *command = all_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static int run(int argc, char **argv)
{
    Error err;
    const Status status = console_open(&err);
    if (status != STATUS_OK)
        return command_finish(status, &err);
    /* Flags with no command before them are a search, as in the application this one replaces. */
    const bool is_named = argc > 1 && argv[1][0] != '-';
    const char *name = is_named ? argv[1] : "search";
    const Command *command = find_command(name);
    if (!command)
        return command_finish(
            fail(&err, STATUS_BAD_VALUE, "unknown command '%s'; see --help", name), &err);
    if (!is_named)
        return command->run(argc, argv);
    argv[1] = argv[0];
    return command->run(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    command_exit(run(argc, argv));
}
