#include "base/memory.h"
#include "base/parse.h"
#include "library/job.h"
#include "library/survey_flags.h"
#include "model/circular.h"
#include "os/path.h"
#include "report/survey_report.h"
#include "report/tables.h"
#include "survey/arcs.h"
#include "survey/estimate.h"
#include "survey/file_claims.h"
#include "survey/share.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_PRINTED = 10, MAX_SHARES = 1000000 };

static Status parse_share(void *field, const char *text, Error *err)
{
    const char *end;
    const double number = parse_leading_real(text, &end);
    const double count = *end == '/' ? parse_leading_real(end + 1, &end) : 0;
    if (*end || !(1 <= number && number <= count && count <= MAX_SHARES) ||
        number != floor(number) || count != floor(count))
        return fail(err, STATUS_BAD_VALUE,
                    "--share takes K/N, whole numbers with K from 1 to N and N up to %d, not '%s'",
                    MAX_SHARES, text);
    *(SurveyShare *)field = (SurveyShare){.number = (uint32_t)number, .count = (uint32_t)count};
    return STATUS_OK;
}

static const Flag cluster_flags[] = {
    {"estimate", 0, NULL,
     "only print the trials, memory and time as JSON: for the CPU, or with --engine opencl for an "
     "H100",
     SWITCH_AT(SurveyOptions, only_estimates)},
    {"share", 0, "K/N",
     "only search the Kth of N ranges of DM. The same command without it then finishes the survey",
     PARSED_AT(SurveyOptions, share, parse_share)},
    {0}};

static const FlagGroup survey_groups[] = {
    SURVEY_GROUPS, {"On a cluster", .flags = cluster_flags}, {0}};
static const FlagGroup search_groups[] = {
    {.flags = survey_flags}, SURVEY_AIM_GROUPS, SURVEY_DATA_GROUPS, {0}};

const Syntax survey_syntax = {
    .usage = "survey FILE... [--dm LOW:HIGH] -o DIR [FLAG]...",
    .about = "Finds pulsars, with or without an orbit: masks, dedisperses, searches, sifts and "
             "folds. Writes DIR/index.html and DIR/candidates.csv. Run it again to resume.\n"
             "Files with channels are the pieces of one observation, and need --dm. Time series "
             "and work units are searched one by one, each at its own DM, and sifted together. A "
             "folder stands for the files in it.",
    .groups = survey_groups,
    .help_ends_parsing = true,
};

static void write_candidate(FILE *stream, const Survey *survey, size_t index)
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
    fprintf(stream, "%4zu %15.5f %9.2f %13.1f %7s %12s%s%s%s%s%s\n", index + 1, values.frequency_hz,
            values.dm_pc_cm3, source->significance, strength, orbit, *flags ? "  " : "", flags,
            source->known ? "  PSR " : "", source_known_label(name, source),
            survey_orbit_is_loose(survey, index) ? "  (orbit not fixed)" : "");
}

static Status write_summary(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const Survey *survey = subject;
    size_t n_significant = 0;
    for (size_t i = 0; i < survey->sources.count; i++) {
        if (survey->sources.sources[i].significance < SIGNIFICANT)
            continue;
        if (n_significant == 0)
            fputs("rank  frequency (Hz)        DM  significance     S/N  orbit (min)  flags\n",
                  stream);
        if (n_significant++ < MAX_PRINTED)
            write_candidate(stream, survey, i);
    }
    fprintf(stream, "Significant: %zu of %zu candidates.", n_significant, survey->sources.count);
    if (survey->folder.page_path)
        fprintf(stream, " The report is %s", survey->folder.page_path);
    fputc('\n', stream);
    return STATUS_OK;
}

static Status write_estimate(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const SurveyEstimate *estimate = subject;
    const SurveyOutlook *times = &estimate->times;
    fprintf(stream,
            "{\n  \"engine\": \"%s\",\n  \"trials\": %zu,\n  \"host_memory_mib\": %" PRIu32
            ",\n  \"device_memory_mib\": %" PRIu64 ",\n",
            estimate->is_on_gpu ? "opencl" : "cpu", estimate->n_trials, estimate->host_mib,
            estimate->device_mib);
    fprintf(stream,
            "  \"seconds\": %.3f,\n  \"reading_seconds\": %.3f,\n  \"searching_seconds\": %.3f,\n"
            "  \"finishing_seconds\": %.3f\n}\n",
            times->reading_s + times->searching_s + times->finishing_s, times->reading_s,
            times->searching_s, times->finishing_s);
    return STATUS_OK;
}

static Status write_share_summary(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const Survey *survey = subject;
    const SurveyShare *share = &survey->plan.options->share;
    const TrialRange range = survey_share_trials(survey);
    fprintf(stream,
            "Share %u of %u is searched: %zu of %zu trials. After the last, run the same command "
            "without --share\n",
            share->number, share->count, range.end - range.first, survey->plan.n_trials);
    return STATUS_OK;
}

/* `dedisperse` leaves one beside its series. */
static Status take_found_list(PeriastronJob *job, const char *path, Error *err)
{
    SurveyOptions *options = job->options;
    if (options->zap_path) {
        if (!is_same_file(path_identity(path), path_identity(options->zap_path)))
            log_line(&job->caller, LOG_WARN, "passing over %s, since the list in use is %s", path,
                     options->zap_path);
        return STATUS_OK;
    }
    log_line(&job->caller, LOG_INFO, "zapping the interference that %s lists", path);
    options->zap_path = job_copy_text(job, path, err);
    return options->zap_path ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status add_found_path(void *context, const char *path, Error *err)
{
    PeriastronJob *job = context;
    if (path_has_extension(path, ".zap"))
        return take_found_list(job, path, err);
    return folder_passes_over(path, &job->caller)
               ? STATUS_OK
               : job_add_path(job, job_copy_text(job, path, err), err);
}

/* Replaces each folder among the inputs by its files. */
static Status expand_folders(PeriastronJob *job, SurveyOptions *options, Error *err)
{
    const size_t n_given = job->n_paths;
    for (size_t i = 0; i < n_given; i++) {
        const char *path = job->paths[i];
        const size_t count_before = job->n_paths;
        TRY(is_folder(path) ? folder_walk(path, add_found_path, job, &job->caller, err)
                            : job_add_path(job, path, err));
        if (job->n_paths == count_before)
            return fail(err, STATUS_FILE, "%s: the folder holds no file", path);
    }
    options->paths = job->paths + n_given;
    options->n_paths = job->n_paths - n_given;
    return STATUS_OK;
}

static Status estimate_survey(PeriastronJob *job, Error *err)
{
    SurveyEstimate estimate;
    TRY(survey_estimate(&estimate, job->options, &job->caller, err));
    return job_add_text(job, "summary", write_estimate, &estimate, err);
}

static Status search_share(PeriastronJob *job, Survey *survey, Error *err)
{
    SurveyOptions *options = job->options;
    SurveyShare *share = &options->share;
    if (!options->folder)
        return fail(err, STATUS_BAD_VALUE, "--share needs --output");
    if (options->overwrite)
        return fail(err, STATUS_BAD_VALUE,
                    "a share cannot --overwrite what the others use; to start again, remove %s",
                    options->folder);
    share->whole_folder = options->folder;
    options->folder = job_own(
        job, format_text(err, "%s/" SURVEY_SHARE, options->folder, share->number, share->count),
        err);
    if (!options->folder)
        return STATUS_NO_MEMORY;
    TRY(survey_claim_files(&job->claims, options, &job->caller, err));
    TRY(survey_run_share(survey, options, &job->caller, err));
    return job_add_text(job, "summary", write_share_summary, survey, err);
}

static Status survey_and_report(PeriastronJob *job, Survey *survey, Error *err)
{
    SurveyOptions *options = job->options;
    if (job->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the files to survey; see --help");
    if (options->folder && !*options->folder && !options->only_estimates)
        return fail(err, STATUS_BAD_VALUE, "name the folder to write with -o DIR");
    if (!options->folder && fold_products_need_parts(&options->products))
        return fail(err, STATUS_BAD_VALUE, "--toas, --pfd and --archive need --output");
    TRY(survey_options_settle(options, err));
    engine_options_use_cache(&options->engine, job->cache_folder);
    job_lend_samples(job, &options->reading);
    TRY(expand_folders(job, options, err));
    if (options->only_estimates)
        return estimate_survey(job, err);
    if (options->share.count > 0)
        return search_share(job, survey, err);
    if (options->folder)
        TRY(survey_claim_files(&job->claims, options, &job->caller, err));
    TRY(survey_run(survey, options, &job->caller, err));
    Table *candidates = job_add_table(job, "candidates");
    TRY(survey_table_make(candidates, survey, err));
    if (options->folder)
        TRY(survey_report_write(survey, candidates, err));
    return job_add_text(job, "summary", write_summary, survey, err);
}

static Status run(PeriastronJob *job, Error *err)
{
    Survey survey = {0};
    const Status status = survey_and_report(job, &survey, err);
    survey_free(&survey);
    return status;
}

static void set_defaults(PeriastronJob *job)
{
    *(SurveyOptions *)job->options = survey_default_options();
}

const Task survey_task = {"survey", &survey_syntax, sizeof(SurveyOptions), set_defaults,
                          .run = run};

static const Syntax search_syntax = {.groups = search_groups};
const Task search_task = {"search", &search_syntax, sizeof(SurveyOptions), set_defaults,
                          .run = run};
