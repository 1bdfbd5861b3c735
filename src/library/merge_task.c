#include "library/merge_task.h"

#include "base/memory.h"
#include "os/file.h"
#include "pointing/merge_report.h"
#include "pointing/names.h"
#include "survey/folder.h"

#include <stdlib.h>

enum { MAX_PRINTED = 10 };

typedef struct {
    const char *folder;
    bool overwrite;
} MergeOptions;

static const Flag merge_flags[] = {
    {"output", 'o', "DIR", "the folder to write", TEXT_AT(MergeOptions, folder)},
    {"overwrite", 0, NULL, "replace files of the report's names that no merge made",
     SWITCH_AT(MergeOptions, overwrite)},
    {0}};

static const FlagGroup merge_groups[] = {{.flags = merge_flags}, {0}};

const Syntax merge_syntax = {
    .usage = "merge SURVEY_DIR... -o DIR",
    .about = "Makes one report of many beams' surveys: a row for each source, with its position "
             "and the beams that saw it, and with interference flagged across beams. Writes "
             "DIR/index.html, DIR/candidates.csv and DIR/beams.csv.\n"
             "A folder stands for the surveys in and below it. One that is missing, unfinished or "
             "damaged is named, the rest are merged, and the exit code is then 3.",
    .groups = merge_groups,
    .help_ends_parsing = true,
};

typedef struct {
    const Merge *merge;
    const char *folder;
} Summary;

static void write_source(FILE *stream, const Merge *merge, size_t index)
{
    const MergedSource *source = &merge->sources[index];
    const BeamCandidate *best = source->best;
    char flags[SOURCE_FLAGS_BYTES], name[BEAM_NAME_BYTES];
    source_flags_format(flags, best->flags);
    name_from_text(name, sizeof name, merge->surveys[best->survey].name);
    fprintf(stream, "%4zu %15.5f %9.2f %13.1f %6zu  %s%s%s\n", index + 1, best->frequency_hz,
            best->dm_pc_cm3, source->significance, source->n_beams, name, *flags ? "  " : "",
            flags);
}

static Status write_summary(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const Summary *summary = subject;
    const Merge *merge = summary->merge;
    const size_t n_significant = merge->n_promising + merge->n_flagged;
    if (n_significant > 0)
        fputs("rank  frequency (Hz)        DM  significance  beams  best beam, flags\n", stream);
    for (size_t i = 0, n_printed = 0; i < merge->n_sources; i++)
        if (merge->sources[i].significance >= SIGNIFICANT && n_printed++ < MAX_PRINTED)
            write_source(stream, merge, i);
    fprintf(
        stream,
        "Surveys merged: %zu of %zu. Significant: %zu. Likely interference among them: %zu. The "
        "report is %s/" SURVEY_PAGE "\n",
        merge->n_done, merge->n_surveys, n_significant, merge->n_flagged, summary->folder);
    return STATUS_OK;
}

static Status write_gaps(FILE *stream, const void *subject, Error *err)
{
    (void)err;
    const Merge *merge = subject;
    const MergedSurvey *first = merge->surveys;
    while (first->state == SURVEY_DONE)
        first++;
    fprintf(stream, "The report lacks %zu of %zu beams, such as %s: %s",
            merge->n_surveys - merge->n_done, merge->n_surveys, first->name, first->reason);
    return STATUS_OK;
}

Status job_report_merge(PeriastronJob *job, const Merge *merge, const char *folder, Error *err)
{
    Table *sources = job_add_table(job, "candidates"), *beams = job_add_table(job, "beams");
    TRY(merge_source_table_make(sources, merge, err));
    TRY(merge_beam_table_make(beams, merge, err));
    TRY(merge_report_write(&(MergeReport){merge, beams, sources}, folder, err));
    if (merge->n_done < merge->n_surveys)
        TRY(job_add_text(job, "gaps", write_gaps, merge, err));
    return job_add_text(job, "summary", write_summary, &(Summary){merge, folder}, err);
}

static Status claim_surveys(FileClaims *claims, const Merge *merge, Error *err)
{
    static const char *const names[] = {SURVEY_RECORD, SURVEY_TABLE, SURVEY_PAGE};
    for (size_t i = 0; i < merge->n_surveys * COUNT_OF(names); i++) {
        const char *folder = merge->surveys[i / COUNT_OF(names)].path;
        char *path = format_text(err, "%s/%s", folder, names[i % COUNT_OF(names)]);
        Status status = path ? STATUS_OK : STATUS_NO_MEMORY;
        if (path && file_exists(path))
            status = claim_input(claims, "a survey's file", path, err);
        free(path);
        TRY(status);
    }
    return STATUS_OK;
}

static Status merge_and_report(PeriastronJob *job, Merge *merge, MergeFolder *folder, Error *err)
{
    const MergeOptions *options = job->options;
    if (job->n_paths == 0)
        return fail(err, STATUS_BAD_VALUE, "name the surveys' folders; see --help");
    if (!options->folder || !*options->folder)
        return fail(err, STATUS_BAD_VALUE, "name the folder to write with -o DIR");
    MergeInput *inputs = job_own(job, allocate(job->n_paths, sizeof *inputs, err), err);
    if (!inputs)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < job->n_paths; i++)
        inputs[i].path = job->paths[i];
    TRY(merge_folder_open(folder, options->folder, options->overwrite, err));
    TRY(merge_surveys(merge, inputs, job->n_paths, options->folder, &job->caller, err));
    TRY(claim_surveys(&job->claims, merge, err));
    TRY(merge_spare_inputs(&job->claims, options->folder, err));
    return job_report_merge(job, merge, options->folder, err);
}

static Status run(PeriastronJob *job, Error *err)
{
    Merge merge = {0};
    MergeFolder folder = {0};
    const Status status = merge_and_report(job, &merge, &folder, err);
    merge_folder_close(&folder);
    merge_free(&merge);
    return status;
}

const Task merge_task = {"merge", &merge_syntax, sizeof(MergeOptions), .run = run,
                         .takes_only_files = true};
