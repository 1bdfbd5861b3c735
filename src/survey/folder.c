#include "survey/folder.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/path.h"

#include <stdlib.h>
#include <string.h>

static const char RECORD_TITLE[] = "Periastron survey, format 1\n";
enum { MAX_RECORD_BYTES = 1 << 20 };

static Status name_files(SurveyFolder *folder, const char *root, Error *err)
{
    const struct {
        char **path;
        const char *name;
    } files[] = {
        {&folder->record_path, "survey.txt"},
        {&folder->bank_path, "survey.bank"},
        {&folder->checkpoint_path, "results/trial-checkpoint"},
        {&folder->page_path, SURVEY_PAGE},
        {&folder->table_path, SURVEY_TABLE},
        {&folder->results, "results"},
        {&folder->candidates, "candidates"},
        {&folder->scratch, "scratch"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!(*files[i].path = format_text(err, "%s/%s", root, files[i].name)))
            return STATUS_NO_MEMORY;
    return STATUS_OK;
}

static char *compose_record(const SurveyPlan *plan, Error *err)
{
    char *record = format_text(err, "%s", RECORD_TITLE);
    for (size_t i = 0; i < plan->n_settings && record; i++) {
        const SurveySetting *setting = &plan->settings[i];
        if (!setting->decides_results)
            continue;
        char *longer = format_text(err, "%s%s: %s\n", record, setting->name, setting->value);
        free(record);
        record = longer;
    }
    return record;
}

static Status compare_records(const char *root, const char *found, const char *wanted, Error *err)
{
    while (*found || *wanted) {
        const size_t found_length = strcspn(found, "\r\n"), wanted_length = strcspn(wanted, "\n");
        if (found_length != wanted_length || memcmp(found, wanted, found_length) != 0)
            return fail(err, STATUS_BAD_VALUE,
                        "%s holds another survey: it has '%.*s' where this one has '%.*s'. Choose "
                        "another folder, or add --overwrite to start again",
                        root, (int)MIN(found_length, 120), found, (int)MIN(wanted_length, 120),
                        wanted);
        found += found_length + strspn(found + found_length, "\r\n");
        wanted += wanted_length + strspn(wanted + wanted_length, "\n");
    }
    return STATUS_OK;
}

static Status check_record(const SurveyFolder *folder, const char *root, const char *record,
                           Error *err)
{
    Bytes found;
    TRY(file_read_all(&found, folder->record_path, MAX_RECORD_BYTES, err));
    const Status status = compare_records(root, (const char *)found.data, record, err);
    free(found.data);
    return status;
}

Status survey_folder_remove_report(const SurveyFolder *folder, Error *err)
{
    TRY(file_remove(folder->page_path, err));
    TRY(file_remove(folder->table_path, err));
    return folder_remove_matching(folder->candidates, "candidate-[0-9]*", err);
}

static Status remove_scratch(const SurveyFolder *folder, Error *err)
{
    TRY(folder_remove_matching(folder->scratch, "batch[0-9]*_DM*", err));
    folder_remove_if_empty(folder->scratch);
    return STATUS_OK;
}

static Status start_afresh(const SurveyFolder *folder, const SurveyOptions *options,
                           const char *record, Error *err)
{
    const char *const outputs[] = {folder->page_path, folder->table_path, folder->bank_path};
    for (size_t i = 0; i < COUNT_OF(outputs) && !options->overwrite; i++)
        if (file_exists(outputs[i]))
            return fail(err, STATUS_BAD_VALUE,
                        "%s is there already, but no survey.txt says what made it. Choose another "
                        "folder, or add --overwrite",
                        outputs[i]);
    TRY(survey_folder_remove_report(folder, err));
    TRY(folder_remove_matching(folder->results, "trial-*", err));
    /* A bank that the user took from here to search with again is no leftover. */
    if (!options->bank_path ||
        !is_same_file(path_identity(options->bank_path), path_identity(folder->bank_path)))
        TRY(file_remove(folder->bank_path, err));
    return file_write_atomically(folder->record_path, record, strlen(record), err);
}

Status survey_folder_open(SurveyFolder *folder, const SurveyPlan *plan, Error *err)
{
    const SurveyOptions *options = plan->options;
    *folder = (SurveyFolder){0};
    TRY(name_files(folder, options->folder, err));
    TRY(folder_create(options->folder, err));
    TRY(folder_lock(&folder->lock, options->folder, err));
    char *record = compose_record(plan, err);
    if (!record)
        return STATUS_NO_MEMORY;
    const Status status = file_exists(folder->record_path) && !options->overwrite
                              ? check_record(folder, options->folder, record, err)
                              : start_afresh(folder, options, record, err);
    free(record);
    TRY(status);
    folder->is_ours = true;
    TRY(remove_scratch(folder, err));
    return folder_create(folder->results, err);
}

void survey_folder_close(SurveyFolder *folder)
{
    Error ignored; /* The next run tries again, and reports it. */
    if (folder->is_ours)
        remove_scratch(folder, &ignored);
    folder_unlock(&folder->lock);
    char *const paths[] = {folder->record_path, folder->bank_path,  folder->checkpoint_path,
                           folder->page_path,   folder->table_path, folder->results,
                           folder->candidates,  folder->scratch};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    *folder = (SurveyFolder){0};
}
