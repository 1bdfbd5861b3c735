#include "base/memory.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/path.h"
#include "pointing/merge.h"
#include "pointing/names.h"
#include "survey/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Visit {
    Merge *merge;
    const FileIdentity *report; /* Its folder is no gap for being empty. */
    const struct Visit *parent; /* Links may lead in circles. The first is no folder. */
    FileIdentity identity;
    size_t n_entries;
} Visit;

/* A folder that is not there gets the name that it would have. */
static char *resolve(const char *path, Error *err)
{
    char *resolved = path_resolve(path);
    if (resolved)
        return resolved;
    int length = (int)strlen(path), start;
    while (length > 1 && path[length - 1] == '/')
        length--;
    for (start = length; start > 0 && path[start - 1] != '/';)
        start--;
    if (start == length || strcmp(path, ".") == 0)
        return format_text(err, "%s", "");
    char *parent = start > 0 ? format_text(err, "%.*s", start, path) : format_text(err, ".");
    char *above = parent ? resolve(parent, err) : NULL;
    if (above)
        resolved = format_text(err, "%s/%.*s", strcmp(above, "/") == 0 ? "" : above, length - start,
                               path + start);
    free(above);
    free(parent);
    return resolved;
}

static Status add_survey(Merge *merge, const char *path, SurveyState state, const char *reason,
                         Error *err)
{
    MergedSurvey *surveys = grow_array(merge->surveys, &merge->surveys_capacity,
                                       merge->n_surveys + 1, sizeof *surveys, err);
    if (!surveys)
        return STATUS_NO_MEMORY;
    merge->surveys = surveys;
    MergedSurvey *survey = &surveys[merge->n_surveys++];
    *survey = (MergedSurvey){format_text(err, "%s", path), resolve(path, err), .state = state,
                             .reason = reason ? format_text(err, "%s", reason) : NULL};
    return survey->path && survey->resolved && (survey->reason || !reason) ? STATUS_OK
                                                                           : STATUS_NO_MEMORY;
}

static Status note_share(void *is_found, const char *path, Error *err)
{
    (void)path;
    (void)err;
    *(bool *)is_found = true;
    return STATUS_OK;
}

/* Until its shares are gathered, a survey has no record of its own. */
static Status holds_shares(bool *does, const char *folder, Error *err)
{
    char *shares = format_text(err, "%s/" SURVEY_SHARES, folder);
    Status status = shares ? STATUS_OK : STATUS_NO_MEMORY;
    if (shares && is_folder(shares))
        status = folder_visit_matching(shares, SURVEY_SHARE_PATTERN, note_share, does, err);
    free(shares);
    /* The walk goes on into a folder that cannot be listed, and names it. */
    return status == STATUS_FILE ? STATUS_OK : status;
}

static Status holds_survey(bool *does, const char *folder, Error *err)
{
    static const char *const marks[] = {SURVEY_RECORD, SURVEY_FAILURE};
    *does = false;
    for (size_t i = 0; i < COUNT_OF(marks) && !*does; i++) {
        char *path = format_text(err, "%s/%s", folder, marks[i]);
        if (!path)
            return STATUS_NO_MEMORY;
        *does = file_exists(path);
        free(path);
    }
    return *does ? STATUS_OK : holds_shares(does, folder, err);
}

static Status visit_folder(void *context, const char *path, Error *err)
{
    Visit *parent = context;
    parent->n_entries++;
    if (!file_exists(path))
        return add_survey(parent->merge, path, SURVEY_MISSING, "its link leads nowhere", err);
    if (!is_folder(path))
        return STATUS_OK;
    Visit visit = {parent->merge, parent->report, parent, .identity = path_identity(path)};
    for (const Visit *above = parent; above->parent; above = above->parent)
        if (is_same_file(above->identity, visit.identity))
            return STATUS_OK;
    bool is_survey;
    TRY(holds_survey(&is_survey, path, err));
    if (is_survey)
        return add_survey(visit.merge, path, SURVEY_DONE, NULL, err);
    const Status status = folder_visit_matching(path, "*", visit_folder, &visit, err);
    if (status == STATUS_FILE)
        return add_survey(visit.merge, path, SURVEY_DAMAGED, err->text, err);
    if (status == STATUS_OK && visit.n_entries == 0 && !is_same_file(visit.identity, *visit.report))
        return add_survey(visit.merge, path, SURVEY_UNFINISHED, "its folder is empty", err);
    return status;
}

static Status add_input(Visit *root, const MergeInput *input, Error *err)
{
    Merge *merge = root->merge;
    if (input->failure)
        return add_survey(merge, input->path, SURVEY_FAILED, input->failure, err);
    if (!is_folder(input->path))
        return add_survey(merge, input->path, SURVEY_MISSING,
                          file_exists(input->path) ? "it is a file, and no survey's folder"
                                                   : "there is no such folder",
                          err);
    const size_t count_before = merge->n_surveys;
    TRY(visit_folder(root, input->path, err));
    return merge->n_surveys > count_before
               ? STATUS_OK
               : add_survey(merge, input->path, SURVEY_MISSING, "the folder holds no survey", err);
}

/* From the end, so that paths which end alike become neighbours. */
static int by_ending(const void *left, const void *right)
{
    const char *a = ((const MergedSurvey *)left)->resolved;
    const char *b = ((const MergedSurvey *)right)->resolved;
    size_t i = strlen(a), j = strlen(b);
    for (; i > 0 && j > 0; i--, j--)
        if (a[i - 1] != b[j - 1])
            return COMPARE(a[i - 1], b[j - 1]);
    return COMPARE(i, j);
}

static size_t shared_ending(const char *a, const char *b)
{
    const size_t a_length = strlen(a), b_length = strlen(b);
    size_t length = 0;
    while (length < MIN(a_length, b_length) && a[a_length - 1 - length] == b[b_length - 1 - length])
        length++;
    return length;
}

static void drop_repeats(Merge *merge)
{
    MergedSurvey *surveys = merge->surveys;
    size_t n_kept = 0;
    for (size_t i = 0; i < merge->n_surveys; i++) {
        if (n_kept > 0 && by_ending(&surveys[n_kept - 1], &surveys[i]) == 0)
            merged_survey_free(&surveys[i]);
        else
            surveys[n_kept++] = surveys[i];
    }
    merge->n_surveys = n_kept;
}

/* As many of the path's last folders as tell it from all the others. */
static void choose_name(MergedSurvey *surveys, size_t count, size_t index)
{
    const char *path = surveys[index].resolved;
    const size_t shared =
        MAX(index > 0 ? shared_ending(path, surveys[index - 1].resolved) : 0,
            index + 1 < count ? shared_ending(path, surveys[index + 1].resolved) : 0);
    const char *name = path + strlen(path) - shared;
    while (name > path && name[-1] != '/')
        name--;
    surveys[index].name = name;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const MergedSurvey *)left)->name, ((const MergedSurvey *)right)->name);
}

/* Both are resolved. Nothing in the link needs quoting, in HTML or in CSV. */
static char *link_between(const char *from, const char *to, Error *err)
{
    size_t shared = 0;
    for (size_t i = 0; i == 0 || (from[i - 1] && from[i - 1] == to[i - 1]); i++)
        if ((from[i] == '/' || !from[i]) && (to[i] == '/' || !to[i]))
            shared = i;
    const size_t size = 3 * (strlen(from) + strlen(to)) + sizeof "./";
    char *link = allocate(size, 1, err);
    size_t length = 0;
    for (const char *c = from + shared; link && *c; c++)
        if (*c == '/' && c[1])
            length += (size_t)snprintf(link + length, size - length, "../");
    for (const char *c = to + shared + (to[shared] == '/'); link && *c; c++) {
        const bool is_plain = is_letter_or_digit(*c) || *c == '/' || *c == '.' || *c == '_' ||
                              (length > 0 && (*c == '+' || *c == '-'));
        length += (size_t)snprintf(link + length, size - length, is_plain ? "%c" : "%%%02X",
                                   (unsigned char)*c);
    }
    return link;
}

static Status link_surveys(Merge *merge, const char *folder, Error *err)
{
    char *from = resolve(folder, err);
    Status status = from ? STATUS_OK : STATUS_NO_MEMORY;
    for (size_t i = 0; i < merge->n_surveys && status == STATUS_OK; i++)
        if (!(merge->surveys[i].link = link_between(from, merge->surveys[i].resolved, err)))
            status = STATUS_NO_MEMORY;
    free(from);
    return status;
}

Status merge_find_surveys(Merge *merge, const MergeInput *inputs, size_t n_inputs,
                          const char *folder, Error *err)
{
    const FileIdentity report = path_identity(folder);
    Visit root = {merge, .report = &report};
    for (size_t i = 0; i < n_inputs; i++)
        TRY(add_input(&root, &inputs[i], err));
    if (merge->n_surveys == 0)
        return STATUS_OK;
    qsort(merge->surveys, merge->n_surveys, sizeof(MergedSurvey), by_ending);
    drop_repeats(merge);
    for (size_t i = 0; i < merge->n_surveys; i++)
        choose_name(merge->surveys, merge->n_surveys, i);
    qsort(merge->surveys, merge->n_surveys, sizeof(MergedSurvey), by_name);
    return link_surveys(merge, folder, err);
}
