#include "base/caller.h"
#include "base/vectors.h"
#include "cli/checks/inventory.h"
#include "cli/checks/known_search.h"
#include "cli/command.h"
#include "flags/engine_flags.h"
#include "formats/result_file.h"
#include "os/clock.h"
#include "os/machine.h"

#include <string.h>

enum { MAX_WARNINGS = 4 };

typedef struct {
    EngineOptions options;
    const Variant *only_variant; /* NULL for all. */
    unsigned n_passed, n_failed;
} Selftest;

/* What a search logged. It survives most failures, and then only the log tells of them. */
typedef struct {
    Error warnings[MAX_WARNINGS];
    size_t n_warnings;
} Overheard;

static const FlagGroup groups[] = {{THREAD_FLAGS}, {ENGINE_FLAGS(Selftest, options)}, {0}};

static const Syntax syntax = {
    .usage = "selftest [FLAG]...",
    .about = "Searches a made-up pulsar with each kind of CPU code and on each OpenCL device, and "
             "checks that all give the known rows. The output is meant to be pasted into a forum.\n"
             "Here --engine auto checks everything, and opencl or cpu only that. --device and "
             "--kernels leave out the other devices and variants. --no-fallback always holds.",
    .groups = groups,
    .notes = "Exit code: 0 all is sound, 4 a bad flag, 5 a check failed.",
};

static Status parse_flags(Selftest *test, int argc, char **argv, Error *err)
{
    CommandLine line;
    TRY(command_parse(&line, test, &syntax, argc, argv, err));
    if (line.n_operands > 0)
        return fail(err, STATUS_BAD_VALUE, "unexpected '%s'; see --help", line.operands[0]);
    EngineOptions *options = &test->options;
    engine_options_for_user(options);
    options->no_fallback = true;
    return options->kernels ? variant_find(&test->only_variant, options->kernels, err) : STATUS_OK;
}

static void overhear(void *context, LogLevel level, const char *text)
{
    Overheard *heard = context;
    if (level <= LOG_WARN && heard->n_warnings < MAX_WARNINGS)
        console_tidy(heard->warnings[heard->n_warnings++].text, sizeof heard->warnings->text, text);
}

/* An older NVIDIA card tells only in this way that it is too small for a variant. */
static bool is_too_small(const Overheard *heard)
{
    return heard->n_warnings == 1 && strstr(heard->warnings[0].text, "uses too much shared data");
}

/* Prints a line, and any warnings below it. Returns how the search itself ended.
 * `is_spare`: searches can do without this engine, so it may fail as long as they notice. */
static Status check_search(Selftest *test, const char *name, const EngineOptions *options,
                           VectorLevel vectors, bool is_spare)
{
    /* If a driver takes the program down, the output ends with the name of the check. */
    printf("  %-10s", name);
    fflush(stdout);
    Overheard heard = {.n_warnings = 0};
    RowList rows;
    Error err;
    const double started_s = clock_monotonic_s();
    const Caller caller = {console.n_threads, vectors, .log = {overhear, &heard}};
    const Status status = known_search_run(&rows, options, &caller, &err);
    const bool is_right = status == STATUS_OK && known_search_check(&rows, &err) == STATUS_OK;
    if (is_right && heard.n_warnings == 0) {
        printf("ok      digest %08x, %.2f s\n", rows_digest(&rows),
               clock_monotonic_s() - started_s);
        test->n_passed++;
    } else if (is_right && !test->only_variant && is_too_small(&heard)) {
        puts("skipped: the card has too little local memory for these kernels");
    } else if (is_spare && status != STATUS_OK) {
        printf("unusable, so the CPU takes the lengths that need it: %s\n", err.text);
    } else {
        printf("FAILED: %s\n", is_right ? "the rows were right only after a retry" : err.text);
        test->n_failed++;
    }
    for (size_t w = 0; w < heard.n_warnings; w++)
        printf("%12s%s\n", "", heard.warnings[w].text);
    return status;
}

static void check_cpu(Selftest *test)
{
    EngineOptions options = test->options;
    options.engine = ENGINE_CPU;
    for (VectorLevel level = VECTORS_PLAIN; level <= console.vectors; level++)
        check_search(test, vector_level_names[level], &options, level, false);
}

static void check_device(Selftest *test, const Device *device, int number)
{
    EngineOptions options = test->options;
    options.engine = ENGINE_OPENCL;
    options.device_number = number;
    Error err;
    if (device_check(device, &err) != STATUS_OK) {
        printf("  skipped: %s\n", err.text);
        return;
    }
    const unsigned n_passed_before = test->n_passed;
    for (const Variant *variant = variants; variant < variants + N_VARIANTS; variant++) {
        if (test->only_variant && variant != test->only_variant)
            continue;
        options.kernels = variant->name;
        const bool is_spare = variant->uses_library_fft && test->n_passed > n_passed_before;
        if (inventory_check_variant(variant, device, &err) != STATUS_OK)
            printf("  %-10sskipped: %s\n", variant->name, err.text);
        else if (check_search(test, variant->name, &options, console.vectors, is_spare) !=
                 STATUS_OK)
            return; /* It has been through every rung, and may hang again. */
    }
}

static Status check_devices(Selftest *test, Error *err)
{
    const EngineOptions *options = &test->options;
    const Inventory *inventory;
    fflush(stdout);
    TRY(inventory_take(&inventory, err));
    const DeviceList *list = &inventory->list;
    if (list->count == 0)
        printf("No OpenCL devices: %s\n", inventory->why_none.text);
    const unsigned n_checks_before = test->n_passed + test->n_failed;
    for (int number = 0; number < (int)list->count; number++) {
        if (options->device_number >= 0 && number != options->device_number)
            continue;
        inventory_print_title(inventory, &list->devices[number]);
        check_device(test, &list->devices[number], number);
    }
    const bool device_was_asked_for =
        options->engine == ENGINE_OPENCL || options->device_number >= 0 || options->kernels;
    if (device_was_asked_for && test->n_passed + test->n_failed == n_checks_before)
        return fail(err, STATUS_DEVICE,
                    "no usable device fits the flags (see `periastron devices`)");
    return STATUS_OK;
}

static Status check_all(Selftest *test, Error *err)
{
    const Machine machine = machine_describe();
    printf("Periastron %s (revision %.12s) on %s\n", program_version, program_revision,
           machine.system);
    printf("CPU: %s, %s code, threads: %u\n", machine.processor,
           vector_level_names[console.vectors], console.n_threads);
    if (test->options.engine != ENGINE_OPENCL)
        check_cpu(test);
    const Status status = test->options.engine == ENGINE_CPU ? STATUS_OK : check_devices(test, err);
    if (status == STATUS_BAD_VALUE)
        return status;
    if (status != STATUS_OK) {
        printf("FAILED: %s\n", err->text);
        test->n_failed++;
    }
    printf("%s: %u passed, %u failed.\n", test->n_failed > 0 ? "NOT SOUND" : "Sound",
           test->n_passed, test->n_failed);
    return test->n_failed > 0 ? fail(err, STATUS_WRONG_ANSWER, "The self-test failed") : STATUS_OK;
}

static int run(int argc, char **argv)
{
    Selftest test = {.options = DEFAULT_ENGINE_OPTIONS};
    Error err;
    const Status status = parse_flags(&test, argc, argv, &err);
    return command_finish(status == STATUS_OK ? check_all(&test, &err) : status, &err);
}

const Command selftest_command = {"selftest", "Check this machine's CPU and devices", run, &syntax};
