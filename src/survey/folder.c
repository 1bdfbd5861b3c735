#include "survey/folder.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORD_TITLE "Periastron survey, format %d\n"
static const char UNKNOWN_INPUT[] = SURVEY_CHECKSUM ": " SURVEY_CHECKSUM_UNKNOWN;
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
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!(*files[i].path = format_text(err, "%s/%s", root, files[i].name)))
            return STATUS_NO_MEMORY;
    return STATUS_OK;
}

static char *compose_record(const SurveyPlan *plan, Error *err)
{
    char *record = format_text(err, RECORD_TITLE, plan->format);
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

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\r\n");
    return text + strspn(text, "\r\n");
}

static Status compare_records(const char *root, const char *found, const char *wanted, Error *err)
{
    for (; *found || *wanted; found = next_line(found), wanted = next_line(wanted)) {
        const size_t found_length = strcspn(found, "\r\n"), wanted_length = strcspn(wanted, "\r\n");
        if (!starts_with(wanted, UNKNOWN_INPUT) &&
            (found_length != wanted_length || memcmp(found, wanted, found_length) != 0))
            return fail(err, STATUS_BAD_VALUE,
                        "%s holds another survey: it has '%.*s' where this one has '%.*s'. Choose "
                        "another folder, or add --overwrite to start again",
                        root, (int)MIN(found_length, 120), found, (int)MIN(wanted_length, 120),
                        wanted);
    }
    return STATUS_OK;
}

static Status compare_with_plan(const char *root, const char *found, const SurveyPlan *plan,
                                Error *err)
{
    char *wanted = compose_record(plan, err);
    const Status status = wanted ? compare_records(root, found, wanted, err) : STATUS_NO_MEMORY;
    free(wanted);
    return status;
}

static Status compare_or_write_record(const SurveyFolder *folder, const SurveyPlan *plan,
                                      Error *err)
{
    if (folder->record)
        return compare_with_plan(plan->options->folder, folder->record, plan, err);
    char *record = compose_record(plan, err);
    if (!record)
        return STATUS_NO_MEMORY;
    const Status status = file_write_atomically(folder->record_path, record, strlen(record), err);
    free(record);
    return status;
}

Status survey_folder_remove_report(const SurveyFolder *folder, Error *err)
{
    TRY(file_remove(folder->page_path, err));
    TRY(file_remove(folder->table_path, err));
    return folder_remove_matching(folder->candidates, "candidate-[0-9]*", err);
}

Status survey_folder_remove_checkpoint(const SurveyFolder *folder, Error *err)
{
    return folder->checkpoint_path ? file_remove(folder->checkpoint_path, err) : STATUS_OK;
}

/* A survey of format 1 that was killed has left series there. */
static Status remove_scratch(const char *root, Error *err)
{
    char *scratch = format_text(err, "%s/scratch", root);
    if (!scratch)
        return STATUS_NO_MEMORY;
    const Status status = folder_remove_matching(scratch, "batch[0-9]*_DM*", err);
    folder_remove_if_empty(scratch);
    free(scratch);
    return status;
}

static Status remove_leftovers(const SurveyFolder *folder, const SurveyOptions *options, Error *err)
{
    const bool is_ours = options->overwrite || file_exists(folder->record_path);
    const char *const outputs[] = {folder->page_path, folder->table_path, folder->bank_path};
    for (size_t i = 0; i < COUNT_OF(outputs) && !is_ours; i++)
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
    return STATUS_OK;
}

/* A survey that never came to know its input has nothing to take up. */
static Status read_record(SurveyFolder *folder, Error *err)
{
    if (!file_exists(folder->record_path))
        return STATUS_OK;
    Bytes found;
    TRY(file_read_all(&found, folder->record_path, MAX_RECORD_BYTES, err));
    if (strstr((const char *)found.data, UNKNOWN_INPUT))
        free(found.data);
    else
        folder->record = (char *)found.data;
    return STATUS_OK;
}

static bool is_format_1(const char *record)
{
    char title[64];
    const size_t length = (size_t)snprintf(title, sizeof title, RECORD_TITLE, 1) - 1;
    return record && strcspn(record, "\r\n") == length && strncmp(record, title, length) == 0;
}

/* 0 if the record does not say. */
static size_t batch_trials_of(const char *record)
{
    static const char start[] = "\n" SURVEY_BATCH_TRIALS ": ";
    const char *line = record ? strstr(record, start) : NULL;
    return line ? strtoul(line + strlen(start), NULL, 10) : 0;
}

static Status settle_input(const SurveyFolder *folder, SurveyPlan *plan, Error *err)
{
    TRY(survey_plan_learn_input(plan, err));
    return compare_or_write_record(folder, plan, err);
}

static bool lacks_its_bank(const SurveyFolder *folder, const SurveyOptions *options)
{
    return !options->bank_path && !options->no_orbits && !file_exists(folder->bank_path);
}

typedef struct {
    SurveyFolder *folder;
    const SurveyPlan *plan;
} Gathering;

static Status move_result(void *context, const char *path, Error *err)
{
    const SurveyFolder *folder = context;
    char *to = format_text(err, "%s/%s", folder->results, path_base_name(path));
    const Status status = to ? file_move(path, to, err) : STATUS_NO_MEMORY;
    free(to);
    return status;
}

/* The first share's record names the input for a survey that has not yet read it. */
static Status take_results(const Gathering *self, SurveyFolder *share, const char *root, Error *err)
{
    SurveyFolder *folder = self->folder;
    TRY(compare_with_plan(root, share->record, self->plan, err));
    if (folder->record) {
        TRY(compare_records(root, share->record, folder->record, err));
    } else {
        TRY(file_write_atomically(folder->record_path, share->record, strlen(share->record), err));
        TRY(read_record(folder, err));
    }
    if (file_exists(share->bank_path) && !file_exists(folder->bank_path))
        TRY(file_move(share->bank_path, folder->bank_path, err));
    TRY(folder_create(folder->results, err));
    return folder_visit_matching(share->results, "trial-*.cand", move_result, folder, err);
}

static Status empty_share(const Gathering *self, SurveyFolder *share, const char *root, Error *err)
{
    TRY(name_files(share, root, err));
    TRY(folder_lock(&share->lock, root, err));
    if (!self->plan->options->overwrite)
        TRY(read_record(share, err));
    if (share->record)
        TRY(take_results(self, share, root, err));
    TRY(folder_remove_matching(share->results, "trial-*", err));
    folder_remove_if_empty(share->results);
    return folder_remove_matching(root, "survey.*", err);
}

static Status gather_share(void *gathering, const char *root, Error *err)
{
    SurveyFolder share = {0};
    const Status status = empty_share(gathering, &share, root, err);
    survey_folder_close(&share);
    folder_remove_if_empty(root);
    return status;
}

static Status gather_shares(SurveyFolder *folder, const SurveyPlan *plan, Error *err)
{
    char *shares = format_text(err, "%s/" SURVEY_SHARES, plan->options->folder);
    if (!shares)
        return STATUS_NO_MEMORY;
    const Status status = is_folder(shares)
                              ? folder_visit_matching(shares, SURVEY_SHARE_PATTERN, gather_share,
                                                      &(Gathering){folder, plan}, err)
                              : STATUS_OK;
    folder_remove_if_empty(shares);
    free(shares);
    return status;
}

/* A share only reads there. */
static Status compare_with_whole(SurveyFolder *folder, const SurveyPlan *plan, Error *err)
{
    const char *root = plan->options->share.whole_folder;
    SurveyFolder whole = {0};
    Status status = name_files(&whole, root, err);
    if (status == STATUS_OK)
        status = read_record(&whole, err);
    if (whole.record)
        status = compare_with_plan(root, whole.record, plan, err);
    folder->whole_has_begun = whole.record != NULL;
    survey_folder_close(&whole);
    return status;
}

Status survey_folder_whole_has(bool *has, const SurveyFolder *folder, const SurveyPlan *plan,
                               size_t trial, Error *err)
{
    char *path =
        format_text(err, "%s/" SURVEY_RESULT, plan->options->share.whole_folder, trial + 1);
    if (!path)
        return STATUS_NO_MEMORY;
    *has = folder->whole_has_begun && file_exists(path);
    free(path);
    return STATUS_OK;
}

Status survey_folder_open(SurveyFolder *folder, SurveyPlan *plan, Error *err)
{
    const SurveyOptions *options = plan->options;
    *folder = (SurveyFolder){0};
    if (!options->folder)
        return survey_plan_settle(plan, SURVEY_FORMAT, 0, err);
    TRY(name_files(folder, options->folder, err));
    TRY(folder_create(options->folder, err));
    TRY(folder_lock(&folder->lock, options->folder, err));
    if (!options->overwrite)
        TRY(read_record(folder, err));
    TRY(survey_plan_settle(plan, is_format_1(folder->record) ? 1 : SURVEY_FORMAT,
                           batch_trials_of(folder->record), err));
    if (!folder->record)
        TRY(remove_leftovers(folder, options, err));
    TRY(options->share.count > 0 ? compare_with_whole(folder, plan, err)
                                 : gather_shares(folder, plan, err));
    TRY(compare_or_write_record(folder, plan, err));
    /* Or a bank built for another input would stay in this survey's folder. */
    if (folder->record && !plan->knows_input && lacks_its_bank(folder, options))
        TRY(settle_input(folder, plan, err));
    TRY(remove_scratch(options->folder, err));
    return folder_create(folder->results, err);
}

Status survey_folder_confirm_input(SurveyFolder *folder, SurveyPlan *plan, Error *err)
{
    if (!plan->knows_input && plan->options->folder)
        TRY(settle_input(folder, plan, err));
    plan->knows_input = true;
    return STATUS_OK;
}

void survey_folder_close(SurveyFolder *folder)
{
    folder_unlock(&folder->lock);
    char *const paths[] = {folder->record_path, folder->bank_path,  folder->checkpoint_path,
                           folder->page_path,   folder->table_path, folder->results,
                           folder->candidates,  folder->record};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    *folder = (SurveyFolder){0};
}
