#include "cli/search/bundle.h"

#include "base/memory.h"
#include "cli/command.h"
#include "cli/search/search_input.h"
#include "formats/bank_file.h"
#include "model/statistics.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/thread.h"
#include "search/idle.h"

#include <stdlib.h>

/* A long bundle logs only trouble after this many pairs, which keeps its log to a few kilobytes. */
enum { MAX_LOGGED_PAIRS = 10 };

typedef struct {
    const SearchFlags *flags;
    const TaskHost *host;
    bool *is_finished; /* For each pair. */
    size_t n_logged;
    uint32_t digest; /* The sum of the finished results' digests. */
    Searcher *searcher;
    Bank bank;
    ZapList zaps;
} Bundle;

/* One pair, which may be loaded on its own thread while the one before is searched. */
typedef struct Pair {
    const Bundle *bundle;
    size_t index;
    Caller loader;
    Thread thread;
    bool is_first; /* Of this start, so the checkpoint may be its own. */
    bool is_loading_ahead, whitens_ahead;
    struct Pair *to_load; /* Once the search of this one is under way. */
    SearchInput input;
    Status status;
    Error err;
} Pair;

static void allow_logging(Bundle *bundle)
{
    const TaskHost *host = bundle->host;
    if (bundle->flags->debug)
        return;
    if (bundle->n_logged++ == MAX_LOGGED_PAIRS)
        log_line(&console, LOG_INFO,
                 "For the other pairs only trouble is logged; -z logs them all");
    const LogLevel own = bundle->n_logged > MAX_LOGGED_PAIRS ? LOG_WARN : LOG_INFO;
    const LogLevel allowed = host->log_allowance ? host->log_allowance(host->context) : own;
    console_set_level(MIN(own, allowed));
}

static void find_finished_pairs(Bundle *bundle)
{
    const SearchFlags *flags = bundle->flags;
    size_t n_finished = 0;
    const char *first = NULL;
    for (size_t i = 0; i < flags->n_pairs && !flags->overwrite; i++) {
        const char *path = flags->pairs[i].output;
        uint64_t size;
        Result result;
        Error err;
        if (file_size(&size, path, &err) != STATUS_OK)
            continue;
        bundle->is_finished[i] = result_read(&result, path, &err) == STATUS_OK;
        if (!bundle->is_finished[i])
            continue;
        bundle->digest += rows_digest(&result.rows);
        first = n_finished++ == 0 ? path : first;
    }
    if (n_finished == 1)
        log_line(&console, LOG_INFO,
                 "%s exists, so its search is skipped; --overwrite searches again", first);
    else if (n_finished > 1)
        log_line(&console, LOG_INFO,
                 "%s and %zu more results exist, so their searches are skipped; --overwrite "
                 "searches again",
                 first, n_finished - 1);
}

/* n_pairs if there is none. */
static size_t next_unfinished(const Bundle *bundle, size_t from)
{
    while (from < bundle->flags->n_pairs && bundle->is_finished[from])
        from++;
    return from;
}

static void load_pair(void *argument)
{
    Pair *pair = argument;
    const SearchFlags *flags = pair->bundle->flags;
    const FilePair *files = &flags->pairs[pair->index];
    pair->status = file_check_writable(files->output, &pair->err);
    if (pair->status == STATUS_OK)
        pair->status = search_input_load(&pair->input, files->input, flags, &pair->bundle->zaps,
                                         &pair->loader, &pair->err);
    if (pair->status == STATUS_OK && pair->is_first)
        pair->status =
            search_input_fit_checkpoint(&pair->input, files->input, flags, &pair->bundle->zaps,
                                        &pair->bundle->bank, &pair->loader, &pair->err);
    if (pair->status == STATUS_OK && pair->whitens_ahead)
        pair->status = search_input_prepare(&pair->input, files->input, &pair->loader, &pair->err);
}

/* An idle host reads ahead even if it may use only one thread. A busy one whitens too, if it has a
 * thread to spare, which the CPU engine has not. */
static void load_ahead(Pair *pair, bool host_is_idle)
{
    const SearchFlags *flags = pair->bundle->flags;
    const bool has_spare_thread = pair->loader.n_threads > 1 && flags->engine.engine != ENGINE_CPU;
    if (pair->index == flags->n_pairs || !(host_is_idle || has_spare_thread))
        return;
    pair->loader.n_threads -= has_spare_thread;
    pair->whitens_ahead = !host_is_idle && !flags->in_stages;
    pair->is_loading_ahead = thread_start(&pair->thread, load_pair, pair);
}

static bool keep_going(void *context, const SearchProgress *progress)
{
    Pair *pair = context;
    if (pair->to_load)
        load_ahead(pair->to_load, progress->host_is_idle);
    pair->to_load = NULL;
    const TaskHost *host = pair->bundle->host;
    const double fraction_done =
        ((double)pair->index + progress->fraction_done) / (double)pair->bundle->flags->n_pairs;
    return host->keep_going(host->context, fraction_done, &pair->input.facts, progress);
}

static bool checkpoint_due(void *context)
{
    const TaskHost *host = ((const Pair *)context)->bundle->host;
    return host->checkpoint_due(host->context);
}

static void checkpoint_done(void *context)
{
    const TaskHost *host = ((const Pair *)context)->bundle->host;
    host->checkpoint_done(host->context);
}

static void log_thresholds(const SearchInput *input)
{
    const Geometry *geometry = &input->geometry;
    const float chance = single_bin_chance(input->job.settings.false_alarm, geometry->n_bins);
    log_line(&console, LOG_DEBUG,
             "Padded length %u (%.12g s), %u bins, spin bins %u to %u, chance for one bin %g\n"
             "thresholds for 1, 2, 4, 8 and 16 harmonics: %g %g %g %g %g",
             geometry->padded_length, geometry->padded_duration_s, geometry->n_bins, geometry->edge,
             geometry->top, chance, sum_at_chance(chance, 0), sum_at_chance(chance, 1),
             sum_at_chance(chance, 2), sum_at_chance(chance, 3), sum_at_chance(chance, 4));
}

static Status search_pair(Bundle *bundle, Pair *pair, Error *err)
{
    const SearchFlags *flags = bundle->flags;
    const TaskHost *host = bundle->host;
    const FilePair *files = &flags->pairs[pair->index];
    SearchInput *input = &pair->input;
    result_facts_describe_search(&pair->input.facts, &input->geometry,
                                 flags->in_stages ? 1 : bundle->bank.count);
    if (flags->in_stages)
        log_line(&console, LOG_INFO, "Searching %s: %u samples, in stages", files->input,
                 input->geometry.n_samples);
    else
        log_line(&console, LOG_INFO, "Searching %s: %u samples, %zu templates", files->input,
                 input->geometry.n_samples, bundle->bank.count);
    if (flags->debug && !flags->in_stages)
        log_thresholds(input);
    search_warn_if_idle(&input->job, &input->geometry, files->input, &console);

    const SearchHost search_host = {pair, keep_going, checkpoint_due, checkpoint_done};
    Result result = {.facts = pair->input.facts};
    if (input->prepared.samples)
        TRY(searcher_run(bundle->searcher, &input->prepared, &bundle->bank, flags->checkpoint_path,
                         &search_host, &result.rows, err));
    else
        TRY(searcher_search(bundle->searcher, &input->job, &bundle->bank, flags->checkpoint_path,
                            &search_host, &result.rows, err));
    TRY(result_write(files->output, &result, &host->origin, err));
    const uint32_t digest = rows_digest(&result.rows);
    bundle->digest += digest;
    log_line(&console, LOG_INFO, "Wrote %s: %zu rows, digest %08x", files->output,
             result.rows.count, digest);
    /* One that stays is foreign to the next pair, and does no harm. */
    if (flags->checkpoint_path && file_remove(flags->checkpoint_path, err) != STATUS_OK)
        log_line(&console, LOG_WARN, "%s", err->text);
    if (host->show_result)
        host->show_result(host->context, files->output, &result);
    return STATUS_OK;
}

static Status search_pairs(Bundle *bundle, size_t first, Error *err)
{
    const SearchFlags *flags = bundle->flags;
    /* The bar is the search's, and the loading may be on another thread. */
    Caller loader = console;
    loader.progress = (Progress){0};
    Pair pairs[2] = {{bundle, first, .loader = loader, .is_first = true}};
    Pair *current = &pairs[0], *next = &pairs[1];
    Status status = STATUS_OK;
    while (status == STATUS_OK && current->index < flags->n_pairs) {
        if (current->is_loading_ahead)
            thread_join(&current->thread);
        allow_logging(bundle);
        if (!current->is_loading_ahead)
            load_pair(current);
        *next = (Pair){bundle, next_unfinished(bundle, current->index + 1), .loader = loader};
        if (current->status == STATUS_OK) {
            current->to_load = next;
            status = search_pair(bundle, current, err);
        } else {
            status = fail(err, current->status, "%s", current->err.text);
        }
        search_input_free(&current->input);
        Pair *const done = current;
        current = next;
        next = done;
    }
    if (current->is_loading_ahead) {
        thread_join(&current->thread);
        search_input_free(&current->input);
    }
    return status;
}

static Status search_unfinished(Bundle *bundle, Error *err)
{
    const SearchFlags *flags = bundle->flags;
    const size_t first = next_unfinished(bundle, 0);
    if (first == flags->n_pairs)
        return STATUS_OK;
    if (flags->checkpoint_path)
        TRY(file_check_writable(flags->checkpoint_path, err));
    /* Before any input is read, since a driver takes long to wake. */
    TRY(searcher_open(&bundle->searcher, &flags->engine, &console, err));
    if (flags->bank_path)
        TRY(bank_read(&bundle->bank, flags->bank_path, &console, err));
    TRY(search_zaps_read(&bundle->zaps, flags, err));
    return search_pairs(bundle, first, err);
}

Status bundle_run(const SearchFlags *flags, const TaskHost *host, Error *err)
{
    const double start_s = clock_monotonic_s();
    TRY(search_flags_claim_files(flags, &command_files, err));
    Bundle bundle = {flags, host, .is_finished = allocate(flags->n_pairs, sizeof(bool), err)};
    if (!bundle.is_finished)
        return STATUS_NO_MEMORY;
    find_finished_pairs(&bundle);
    const Status status = search_unfinished(&bundle, err);
    searcher_close(bundle.searcher);
    if (status == STATUS_OK && flags->n_pairs > 1) {
        console_set_level(LOG_INFO);
        log_line(&console, LOG_INFO,
                 "All %zu results are done after %.1f s; their digests add up to %08x",
                 flags->n_pairs, clock_monotonic_s() - start_s, bundle.digest);
    }
    free(bundle.zaps.ranges);
    bank_free(&bundle.bank);
    free(bundle.is_finished);
    return status;
}
