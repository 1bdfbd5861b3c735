#include "cli/command.h"

#include "os/process.h"

FileClaims command_files;

/* Defined only in a build with AddressSanitizer. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __lsan_do_leak_check(void) __attribute__((weak));

void exit_without_teardown(int exit_code)
{
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
    process_exit_now(exit_code);
}

void engine_options_for_user(EngineOptions *options)
{
    static char cache_folder[CACHE_FOLDER_BYTES];
    engine_options_use_cache(options, cache_folder);
}

int command_finish(Status status, const Error *err)
{
    if (status != STATUS_OK)
        log_line(&console, status == STATUS_STOPPED ? LOG_INFO : LOG_ERROR, "%s", err->text);
    return status_exit_code(status);
}

void command_exit(int exit_code)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && exit_code == 0) {
        Error err;
        exit_code =
            command_finish(fail(&err, STATUS_FILE, "cannot write to standard output"), &err);
    }
    claims_release(&command_files);
    exit_without_teardown(exit_code);
}

Status command_parse(CommandLine *line, void *options, const Syntax *syntax, int argc, char **argv,
                     Error *err)
{
    TRY(flags_parse(line, options, syntax, argc, argv, err));
    if (!line->wants_help)
        return STATUS_OK;
    flags_print_help(stdout, syntax);
    command_exit(0);
}
