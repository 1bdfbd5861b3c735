#ifndef PERIASTRON_CLI_MANUAL_MANUAL_H
#define PERIASTRON_CLI_MANUAL_MANUAL_H

#include "cli/command.h"

/* Each writes what the commands' flag tables say, in another program's language. The list ends with
 * NULL. The caller checks the stream for errors. */
void man_page_write(FILE *stream, const Command *const *commands);
void bash_completion_write(FILE *stream, const Command *const *commands);
void zsh_completion_write(FILE *stream, const Command *const *commands);

#endif
