#include "base/memory.h"
#include "cli/command.h"
#include "cli/search/hosts.h"
#include "flags/engine_flags.h"
#include "model/eccentric.h"
#include "os/clock.h"
#include "os/process.h"

#include <stdlib.h>

enum { TABLE_ROWS = 10 };

typedef struct {
    double checkpoint_interval_s, last_checkpoint_s;
} Terminal;

static bool keep_going(void *context, double fraction_done, const ResultFacts *facts,
                       const SearchProgress *progress)
{
    (void)context, (void)facts, (void)progress;
    return console.progress.keep_going(NULL, "Searching", fraction_done);
}

static bool checkpoint_due(void *context)
{
    const Terminal *terminal = context;
    return clock_monotonic_s() - terminal->last_checkpoint_s >= terminal->checkpoint_interval_s;
}

static void checkpoint_done(void *context)
{
    ((Terminal *)context)->last_checkpoint_s = clock_monotonic_s();
}

static void print_best_candidates(void *context, const char *path, const Result *result)
{
    (void)context;
    const size_t count = MIN(result->rows.count, TABLE_ROWS);
    console_clear_bar();
    fputc('\n', stdout);
    for (const char *c = path; *c; c++)
        fputc((unsigned char)*c < ' ' || *c == 127 ? '?' : *c, stdout);
    if (count == 0)
        puts(result->facts.n_bins_searched == 0 ? ": no candidate, since nothing was searched."
                                                : ": no candidate passes the threshold.");
    else
        printf(": the best %zu of %zu candidates\n%14s %12s %12s %12s %11s %9s %9s %12s\n", count,
               result->rows.count, "spin (Hz)", "period (ms)", "orbit (s)", "radius (ls)",
               "phase (rad)", "harmonics", "power", "significance");
    for (const Row *row = result->rows.rows; row < result->rows.rows + count; row++) {
        const Circle circle = circle_of(&row->orbit);
        printf("%14.6f %12.6f %12.3f %12.6f %11.4f %9u %9.2f %12.2f", row->frequency_hz,
               1000 / row->frequency_hz, circle.period_s, circle.radius_lt_s, circle.phase_rad,
               row->n_harmonics, row->power, row->significance);
        const Ellipse ellipse = ellipse_of(&row->orbit);
        if (ellipse.eccentricity > 0)
            printf("  eccentricity %.4f, periastron %.4f rad", ellipse.eccentricity,
                   ellipse.periastron_rad);
        fputc('\n', stdout);
    }
    fflush(stdout);
}

static Status search(SearchFlags *flags, ResultOrigin origin, Error *err)
{
    /* Static, because a thread that is stuck in a driver may outlive the searcher. */
    static char *journal_path;
    engine_options_for_user(&flags->engine);
    if (flags->checkpoint_path) {
        flags->engine.journal_path = journal_path =
            format_text(err, "%s.device", flags->checkpoint_path);
        if (!journal_path)
            return STATUS_NO_MEMORY;
        /* With nothing to save, Ctrl-C may as well end the process at once. */
        process_catch_interrupts();
    }
    Terminal terminal = {flags->checkpoint_interval_s, clock_monotonic_s()};
    const TaskHost host = {&terminal,      origin,          keep_going,
                           checkpoint_due, checkpoint_done, .show_result = print_best_candidates};
    const Status status = bundle_run(flags, &host, err);
    console_clear_bar();
    return status;
}

void run_by_hand(SearchFlags *flags, ResultOrigin origin, Status parsed, Error *err)
{
    const Status status = parsed == STATUS_OK ? search(flags, origin, err) : parsed;
    free(flags->pairs);
    command_exit(command_finish(status, err));
}
