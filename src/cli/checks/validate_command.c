#include "base/caller.h"
#include "cli/checks/agreement.h"
#include "cli/command.h"

#include <string.h>

enum { EXIT_AGREE, EXIT_DIFFER, EXIT_UNREADABLE };

typedef struct {
    double tolerance;
    bool identical;
} Options;

static const Flag flags[] = {{"tolerance", 0, "SHARE",
                              "how far apart two powers may be (default 0.02, up to 0.05)",
                              REAL_AT(Options, tolerance, 0, 0.05)},
                             {"identical", 0, NULL, "the rows must be the same byte for byte",
                              SWITCH_AT(Options, identical)},
                             {0}};

static const FlagGroup groups[] = {{.flags = flags}, {0}};

static const Syntax syntax = {
    .usage = "validate [FLAG]... A B",
    .about = "Says whether two results agree, with the reasons row by row.",
    .groups = groups,
    .notes =
        "Exit code: 0 they agree, 1 they differ, 2 one is unreadable or incomplete, 4 a bad flag.",
};

/* A search in stages states one template. Its significances do not follow from its powers, which
 * the tolerant rules would hold against it. */
static bool may_be_same_stages(const ComparedResult both[2])
{
    const Result *a = &both[0].result, *b = &both[1].result;
    bool is_same =
        a->facts.n_templates == 1 && b->facts.n_templates == 1 && a->rows.count == b->rows.count;
    for (size_t i = 0; is_same && i < a->rows.count; i++)
        is_same = strcmp(both[0].lines[i], both[1].lines[i]) == 0;
    return is_same;
}

static int run(int argc, char **argv)
{
    Error err;
    Options options = {.tolerance = DEFAULT_POWER_TOLERANCE};
    CommandLine line;
    Status status = command_parse(&line, &options, &syntax, argc, argv, &err);
    if (status == STATUS_OK && line.n_operands != 2)
        status = fail(&err, STATUS_BAD_VALUE, "validate takes two results; see --help");
    if (status != STATUS_OK)
        return command_finish(status, &err);
    ComparedResult both[2];
    for (int i = 0; i < 2; i++) {
        if (result_read_verbatim(&both[i].result, both[i].lines, line.operands[i], &err) !=
            STATUS_OK) {
            log_line(&console, LOG_ERROR, "%s", err.text);
            return EXIT_UNREADABLE;
        }
    }
    const Result *a = &both[0].result, *b = &both[1].result;
    const bool agree = options.identical || may_be_same_stages(both)
                           ? results_are_identical(&both[0], &both[1], stdout)
                           : results_agree(a, b, options.tolerance, stdout);
    printf("The results %s (%zu and %zu rows).\n", agree ? "agree" : "differ", a->rows.count,
           b->rows.count);
    return agree ? EXIT_AGREE : EXIT_DIFFER;
}

const Command validate_command = {"validate", "Say whether two results agree", run, &syntax};
