#include "base/caller.h"
#include "base/parse.h"
#include "cli/checks/agreement.h"
#include "cli/command.h"

#include <getopt.h>

enum { EXIT_AGREE, EXIT_DIFFER, EXIT_UNREADABLE };
enum { FLAG_TOLERANCE = 256, FLAG_IDENTICAL };

typedef struct {
    double tolerance;
    bool identical, help;
} ValidateFlags;

static const char HELP[] =
    "Usage: periastron validate [FLAGS] A B\n"
    "Says whether two results agree, with the reasons row by row.\n\n"
    "      --tolerance SHARE   how far apart two powers may be (default 0.02, up to 0.05)\n"
    "      --identical         the rows must be the same byte for byte\n"
    "  -h, --help              show this text\n\n"
    "Exit code: 0 they agree, 1 they differ, 2 one is unreadable or incomplete, 4 a bad flag.\n";

static Status parse_flags(ValidateFlags *flags, int argc, char **argv, Error *err)
{
    static const struct option table[] = {{"tolerance", required_argument, NULL, FLAG_TOLERANCE},
                                          {"identical", no_argument, NULL, FLAG_IDENTICAL},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int flag; (flag = getopt_long(argc, argv, ":h", table, NULL)) != -1;) {
        if (flag == FLAG_TOLERANCE)
            TRY(parse_real(&flags->tolerance, optarg, "--tolerance", 0, 0.05, err));
        else if (flag == FLAG_IDENTICAL)
            flags->identical = true;
        else if (flag == 'h')
            flags->help = true;
        else
            return command_bad_option(flag, argv, err);
    }
    if (!flags->help && argc - optind != 2)
        return fail(err, STATUS_BAD_VALUE, "validate takes two results; see --help");
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    Error err;
    ValidateFlags flags = {.tolerance = DEFAULT_POWER_TOLERANCE};
    const Status status = parse_flags(&flags, argc, argv, &err);
    if (status != STATUS_OK)
        return command_finish(status, &err);
    if (flags.help) {
        fputs(HELP, stdout);
        return 0;
    }
    ComparedResult both[2];
    for (int i = 0; i < 2; i++) {
        if (result_read_verbatim(&both[i].result, both[i].lines, argv[optind + i], &err) !=
            STATUS_OK) {
            log_line(&console, LOG_ERROR, "%s", err.text);
            return EXIT_UNREADABLE;
        }
    }
    const Result *a = &both[0].result, *b = &both[1].result;
    const bool agree = flags.identical ? results_are_identical(&both[0], &both[1], stdout)
                                       : results_agree(a, b, flags.tolerance, stdout);
    printf("The results %s (%zu and %zu rows).\n", agree ? "agree" : "differ", a->rows.count,
           b->rows.count);
    return agree ? EXIT_AGREE : EXIT_DIFFER;
}

const Command validate_command = {"validate", "Say whether two results agree", run};
