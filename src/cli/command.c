#include "cli/command.h"

#include "os/file.h"
#include "os/path.h"
#include "os/process.h"

enum { EXIT_INTERRUPTED = 130 };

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

bool command_passes_over(const char *path)
{
    const bool is_partial = path_has_extension(path, PARTIAL_EXTENSION);
    if (is_partial)
        log_line(&console, LOG_WARN, "passing over %s, which a run has not finished writing", path);
    return is_partial;
}

int command_finish(Status status, const Error *err)
{
    if (status != STATUS_OK)
        log_line(&console, status == STATUS_STOPPED ? LOG_INFO : LOG_ERROR, "%s", err->text);
    switch (status) {
    case STATUS_OK:
        return 0;
    case STATUS_NO_MEMORY:
    case STATUS_DEVICE_MEMORY:
        return 1;
    case STATUS_UNKNOWN_INPUT:
        return 2;
    case STATUS_FILE:
        return 3;
    case STATUS_BAD_VALUE:
        return 4;
    case STATUS_STOPPED:
        return EXIT_INTERRUPTED;
    default:
        return 5;
    }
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
