#include "base/memory.h"
#include "base/parse.h"
#include "cli/astronomy/data_flags.h"
#include "cli/astronomy/timing_flags.h"
#include "cli/command.h"
#include "cli/engine_flags.h"
#include "cli/orbit_flags.h"
#include "model/circular.h"
#include "os/folder.h"
#include "os/process.h"
#include "report/survey_report.h"
#include "survey/arcs.h"
#include "survey/file_claims.h"

#include <stdlib.h>

enum { MAX_FOLDS = 1000, MAX_PRINTED = 10 };

static Status parse_scratch_limit(void *unused, const char *text, Error *err)
{
    (void)unused;
    uint32_t mib;
    return parse_count(&mib, text, "--scratch-limit", 1, UINT32_MAX, err);
}

static const Flag survey_flags[] = {
    {"output", 'o', "DIR", "the folder to write", TEXT_AT(SurveyOptions, folder)},
    {"dm", 0, "LOW:HIGH[:STEP]", "trial DMs; the step follows the smearing unless given",
     PARSED_AT(SurveyOptions, dms, parse_dm_range), GIVEN_AT(SurveyOptions, has_dms)},
    {"f0", 'f', "HZ", "the highest spin frequency (1000)",
     REAL_AT(SurveyOptions, f0_hz, 1e-3, 16000)},
    {"padding", 'P', "FACTOR", "the least padded length over the series' own, 1 to 10 (2)",
     REAL_AT(SurveyOptions, padding, 1, 10)},
    {"template-bank-file", 't', "FILE",
     "try each orbit of this bank, in place of the search in stages",
     TEXT_AT(SurveyOptions, bank_path)},
    {"no-orbits", 0, NULL, "search for isolated pulsars only", SWITCH_AT(SurveyOptions, no_orbits)},
    {"no-fast-folding", 0, NULL, "leave out the search for slow pulsars",
     SWITCH_AT(SurveyOptions, no_slow_search)},
    {"zaplist-file", 'l', "FILE", "known interference, to remove and to flag",
     TEXT_AT(SurveyOptions, zap_path)},
    {"fold", 0, "N", "fold the best N (default: the significant ones, 8 to 64)",
     COUNT_AT(SurveyOptions, n_folds, 0, MAX_FOLDS), GIVEN_AT(SurveyOptions, has_fold_count)},
    {"memory-limit", 0, "MIB", "use no more of the host's memory than this (half of it)",
     COUNT_AT(SurveyOptions, memory_limit_mib, 1, UINT32_MAX)},
    {"scratch-limit", 0, "MIB", "has no effect, since no series goes to disk",
     PARSED_BY(parse_scratch_limit)},
    {"overwrite", 0, NULL, "start again, whatever survey the folder holds",
     SWITCH_AT(SurveyOptions, overwrite)},
    {0}};

static const FlagGroup groups[] = {
    {.flags = survey_flags},
    {"The search in stages, which covers the orbits of known pulsars unless a range is named",
     DEPTH_FLAGS(SurveyOptions, stages), LAST_GIVEN_AT(SurveyOptions, depth_flag)},
    {ORBIT_SPACE_FLAGS(SurveyOptions, stages.space), LAST_GIVEN_AT(SurveyOptions, orbit_flag)},
    {CATALOGUE_FLAGS(SurveyOptions, known)},
    {PRODUCT_FLAGS(SurveyOptions, products)},
    {READING_FLAGS(SurveyOptions, reading)},
    {ZAP_FORMAT_FLAGS(SurveyOptions, reading)},
    {MASKING_FLAGS(SurveyOptions, cleaning)},
    {DOWNSAMPLING_FLAGS(SurveyOptions, cleaning)},
    {THREAD_FLAGS},
    {ENGINE_FLAGS(SurveyOptions, engine)},
    {0}};

static const Syntax syntax = {
    .usage = "survey FILE... [--dm LOW:HIGH] -o DIR [FLAG]...",
    .about = "Finds pulsars, with or without an orbit: masks, dedisperses, searches, sifts and "
             "folds. Writes DIR/index.html and DIR/candidates.csv. Run it again to resume.\n"
             "Files with channels are the pieces of one observation, and need --dm. Time series "
             "and work units are searched one by one, each at its own DM, and sifted together. A "
             "folder stands for the files in it.",
    .groups = groups,
    .help_ends_parsing = true,
};

static Status parse_options(SurveyOptions *options, int argc, char **argv, Error *err)
{
    CommandLine line;
    TRY(command_parse(&line, options, &syntax, argc, argv, err));
    options->paths = line.operands;
    options->n_paths = line.n_operands;
    if (options->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to survey; see --help");
    if (!options->folder || !*options->folder)
        return fail(err, STATUS_BAD_VALUE, "name the folder to write with -o DIR");
    if (options->bank_path && options->no_orbits)
        return fail(err, STATUS_BAD_VALUE, "give either -t FILE or --no-orbits, not both");
    const char *staged_flag = options->orbit_flag ? options->orbit_flag : options->depth_flag;
    if (staged_flag && (options->bank_path || options->no_orbits))
        return fail(err, STATUS_BAD_VALUE, "--%s is for the search in stages, so not for %s",
                    staged_flag, options->no_orbits ? "--no-orbits" : "-t");
    options->stages.is_space_alone = options->orbit_flag != NULL;
    engine_options_for_user(&options->engine);
    return STATUS_OK;
}

static void print_candidate(const Survey *survey, size_t index)
{
    const Source *source = &survey->sources.sources[index];
    const SourceValues values = survey_best_values(survey, index);
    const FoldJob *fold = survey_fold_of(survey, index);
    char flags[SOURCE_FLAGS_BYTES], strength[32] = "-", orbit[32] = "-", name[KNOWN_LABEL_BYTES];
    source_flags_format(flags, source->flags);
    if (fold)
        snprintf(strength, sizeof strength, "%.1f", fold->fit.signal_to_noise);
    if (orbit_moves(&values.orbit))
        snprintf(orbit, sizeof orbit, "%.1f", circle_of(&values.orbit).period_s / 60);
    printf("%4zu %15.5f %9.2f %13.1f %7s %12s%s%s%s%s%s\n", index + 1, values.frequency_hz,
           values.dm_pc_cm3, source->significance, strength, orbit, *flags ? "  " : "", flags,
           source->known ? "  PSR " : "", source_known_label(name, source),
           survey_orbit_is_loose(survey, index) ? "  (orbit not fixed)" : "");
}

static void print_summary(const Survey *survey)
{
    size_t n_significant = 0;
    for (size_t i = 0; i < survey->sources.count; i++) {
        if (survey->sources.sources[i].significance < SIGNIFICANT)
            continue;
        if (n_significant == 0)
            puts("rank  frequency (Hz)        DM  significance     S/N  orbit (min)  flags");
        if (n_significant++ < MAX_PRINTED)
            print_candidate(survey, i);
    }
    printf("Significant: %zu of %zu candidates. The report is %s\n", n_significant,
           survey->sources.count, survey->folder.page_path);
}

static Status run_survey(const SurveyOptions *options, Error *err)
{
    Survey survey;
    process_catch_interrupts();
    console_log_progress();
    if (options->memory_limit_mib == 0)
        heap_keep_freed();
    Status status = survey_run(&survey, options, &console, err);
    console_clear_bar();
    if (status == STATUS_OK)
        status = survey_report_write(&survey, err);
    if (status == STATUS_OK)
        print_summary(&survey);
    if (status == STATUS_STOPPED)
        error_set(err, "Stopped. Run the same command again to resume%s",
                  options->overwrite ? ", without --overwrite" : "");
    survey_free(&survey);
    return status;
}

/* The inputs, with each folder replaced by its files. */
typedef struct {
    char **paths;
    size_t count, capacity;
} PathList;

static Status add_path(void *context, const char *path, Error *err)
{
    PathList *list = context;
    char **paths = grow_array(list->paths, &list->capacity, list->count + 1, sizeof *paths, err);
    if (!paths)
        return STATUS_NO_MEMORY;
    list->paths = paths;
    paths[list->count] = format_text(err, "%s", path);
    return paths[list->count++] ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status add_found_path(void *list, const char *path, Error *err)
{
    return command_passes_over(path) ? STATUS_OK : add_path(list, path, err);
}

static Status expand_folders(PathList *list, SurveyOptions *options, Error *err)
{
    for (size_t i = 0; i < options->n_paths; i++) {
        const char *path = options->paths[i];
        const size_t count_before = list->count;
        TRY(is_folder(path) ? folder_walk(path, add_found_path, list, &console, err)
                            : add_path(list, path, err));
        if (list->count == count_before)
            return fail(err, STATUS_FILE, "%s: the folder holds no file", path);
    }
    options->paths = (const char *const *)list->paths;
    options->n_paths = list->count;
    return STATUS_OK;
}

static Status survey_paths(SurveyOptions *options, Error *err)
{
    PathList list = {0};
    Status status = expand_folders(&list, options, err);
    if (status == STATUS_OK)
        status = survey_claim_files(&command_files, options, &console, err);
    if (status == STATUS_OK)
        status = run_survey(options, err);
    for (size_t i = 0; i < list.count; i++)
        free(list.paths[i]);
    free(list.paths);
    return status;
}

static int run(int argc, char **argv)
{
    Error err;
    SurveyOptions options = {.f0_hz = 1000,
                             .padding = 2,
                             .stages = staged_default_request(),
                             .engine = DEFAULT_ENGINE_OPTIONS,
                             .version = program_version,
                             .revision = program_revision};
    Status status = parse_options(&options, argc, argv, &err);
    if (status == STATUS_OK)
        status = survey_paths(&options, &err);
    return command_finish(status, &err);
}

const Command survey_command = {"survey", "Go from an observation to a report of folded candidates",
                                run, &syntax};
