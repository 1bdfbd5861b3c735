#include "pointing/merge_report.h"

#include "base/memory.h"
#include "os/file.h"
#include "os/input_file.h"
#include "os/path.h"
#include "survey/folder.h"

#include <stdlib.h>
#include <string.h>

static void write_beams(FILE *stream, const MergeReport *report)
{
    table_write_csv(stream, report->beams);
}

static void write_sources(FILE *stream, const MergeReport *report)
{
    table_write_csv(stream, report->sources);
}

static void write_page(FILE *stream, const MergeReport *report)
{
    merge_page_write(stream, report->merge);
}

/* In the order of writing. The first marks the folder as a merge's. */
static const struct {
    const char *name;
    void (*write)(FILE *stream, const MergeReport *report);
} files[] = {
    {MERGE_BEAM_TABLE, write_beams}, {SURVEY_TABLE, write_sources}, {SURVEY_PAGE, write_page}};

static Status recognise_beam_table(bool *is_ours, const char *path, Error *err)
{
    static const char start[] = "beam,status,";
    char found[sizeof start] = "";
    InputFile file;
    TRY(input_file_open(&file, path, err));
    const Status status =
        input_file_read(&file, 0, found, (size_t)MIN(file.size, sizeof start - 1), err);
    input_file_close(&file);
    *is_ours = strcmp(found, start) == 0;
    return status;
}

static Status refuse_foreign_files(const char *folder, Error *err)
{
    bool is_ours = false;
    for (size_t i = 0; i < COUNT_OF(files) && !is_ours; i++) {
        char *path = format_text(err, "%s/%s", folder, files[i].name);
        if (!path)
            return STATUS_NO_MEMORY;
        const bool is_there = file_exists(path);
        const Status status =
            is_there && i == 0 ? recognise_beam_table(&is_ours, path, err) : STATUS_OK;
        free(path);
        TRY(status);
        if (is_there && !is_ours)
            return fail(err, STATUS_BAD_VALUE,
                        "%s/%s is there already, and no merge made it. Choose another folder, or "
                        "add --overwrite",
                        folder, files[i].name);
    }
    return STATUS_OK;
}

static void cut_last_name(char *path)
{
    const size_t start = (size_t)(path_base_name(path) - path);
    path[start > 0 ? start - 1 : 0] = '\0';
}

static Status make_and_lock(MergeFolder *opened, const char *folder, Error *err)
{
    if (!(opened->path = format_text(err, "%s", folder)))
        return STATUS_NO_MEMORY;
    for (; *opened->path && !file_exists(opened->path); opened->n_made++)
        cut_last_name(opened->path);
    memcpy(opened->path, folder, strlen(folder) + 1);
    TRY(folder_create(folder, err));
    const Status status = folder_lock(&opened->lock, folder, err);
    if (status != STATUS_OK)
        opened->n_made = 0; /* Another run was quicker. */
    return status;
}

Status merge_folder_open(MergeFolder *opened, const char *folder, bool overwrite, Error *err)
{
    TRY(make_and_lock(opened, folder, err));
    char *record = format_text(err, "%s/" SURVEY_RECORD, folder);
    if (!record)
        return STATUS_NO_MEMORY;
    const bool holds_survey = file_exists(record);
    free(record);
    if (holds_survey)
        return fail(err, STATUS_BAD_VALUE,
                    "%s holds one beam's survey, whose report would be lost. Choose another folder",
                    folder);
    return overwrite ? STATUS_OK : refuse_foreign_files(folder, err);
}

void merge_folder_close(MergeFolder *opened)
{
    folder_unlock(&opened->lock);
    for (; opened->n_made > 0; opened->n_made--) {
        folder_remove_if_empty(opened->path);
        cut_last_name(opened->path);
    }
    free(opened->path);
    *opened = (MergeFolder){0};
}

Status merge_spare_inputs(const FileClaims *claims, const char *folder, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *path = format_text(err, "%s/%s", folder, files[i].name);
        const Status status =
            path ? claims_spare(claims, "one of the report's files", path, err) : STATUS_NO_MEMORY;
        free(path);
        TRY(status);
    }
    return STATUS_OK;
}

static Status write_file(const MergeReport *report, const char *folder, size_t kind, Error *err)
{
    char *path = format_text(err, "%s/%s", folder, files[kind].name);
    AtomicFile file;
    const Status status = path ? atomic_file_open(&file, path, err) : STATUS_NO_MEMORY;
    free(path);
    TRY(status);
    files[kind].write(file.stream, report);
    return atomic_file_commit(&file, err);
}

Status merge_report_write(const MergeReport *report, const char *folder, Error *err)
{
    char *page = format_text(err, "%s/" SURVEY_PAGE, folder);
    Status status = page ? file_remove(page, err) : STATUS_NO_MEMORY;
    free(page);
    for (size_t kind = 0; kind < COUNT_OF(files) && status == STATUS_OK; kind++)
        status = write_file(report, folder, kind, err);
    return status;
}
