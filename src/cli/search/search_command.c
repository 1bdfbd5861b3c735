#include "cli/command.h"
#include "cli/search/hosts.h"
#include "os/file.h"
#include "os/path.h"

#include <stdlib.h>

static void print_help(void)
{
    flags_print_help(stdout, &search_syntax);
    puts("\nCommands:");
    command_print_list(stdout);
}

static int run(int argc, char **argv)
{
    Error err;
    SearchFlags flags;
    const Status parsed = search_flags_parse(&flags, argc, argv, &err);
    if (flags.help || flags.version) {
        if (flags.help)
            print_help();
        else
            printf("periastron %s (revision %s, %s%s)\n", program_version, program_revision,
                   boinc_version ? "BOINC " : "without BOINC", boinc_version ? boinc_version : "");
        free(flags.pairs);
        return 0;
    }
    console_set_level(flags.debug ? LOG_DEBUG : LOG_INFO);
    const ResultOrigin origin = {.program_name = path_base_name(argv[0]),
                                 .revision = program_revision,
                                 .boinc_version = boinc_version ? boinc_version : "none"};
    if (file_exists("init_data.xml"))
        run_under_boinc(&flags, origin, parsed, &err);
    run_by_hand(&flags, origin, parsed, &err);
}

const Command search_command = {"search", "Search for pulsars (the default command)", run,
                                &search_syntax};
