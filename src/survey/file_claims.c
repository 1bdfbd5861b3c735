#include "survey/file_claims.h"

#include "base/memory.h"
#include "os/path.h"
#include "survey/folder.h"
#include "telescope/file_claims.h"

#include <stdlib.h>
#include <string.h>

static const char ROLE[] = "one of the survey's own files";

/* All that a survey writes or removes: whole names, and in its subfolders how the names begin. */
static const struct {
    const char *name, *beginning;
} own_files[] = {
    {.name = "survey.txt"},    {.name = SURVEY_PAGE},        {.name = SURVEY_TABLE},
    {"results", "trial-"},     {"candidates", "candidate-"}, {"scratch", "batch"},
    {SURVEY_SHARES, "trial-"}, {SURVEY_SHARES, "survey."},
};

typedef struct {
    const FileClaims *claims;
    const char *beginning;
} Subfolder;

static Status spare_if_own(void *context, const char *path, Error *err)
{
    const Subfolder *subfolder = context;
    if (strncmp(path_base_name(path), subfolder->beginning, strlen(subfolder->beginning)) != 0)
        return STATUS_OK;
    return claims_spare(subfolder->claims, ROLE, path, err);
}

static Status spare(const FileClaims *claims, const char *root, const char *name,
                    const char *beginning, const Caller *caller, Error *err)
{
    char *path = format_text(err, "%s/%s", root, name);
    Status status = path ? STATUS_OK : STATUS_NO_MEMORY;
    if (path && !beginning)
        status = claims_spare(claims, ROLE, path, err);
    else if (path && is_folder(path))
        status = folder_walk(path, spare_if_own, &(Subfolder){claims, beginning}, caller, err);
    free(path);
    return status;
}

Status survey_claim_files(FileClaims *claims, const SurveyOptions *options, const Caller *caller,
                          Error *err)
{
    TRY(claim_observation(claims, options->paths, options->n_paths, err));
    TRY(claim_input(claims, "the zap list", options->zap_path, err));
    TRY(claim_input(claims, "the catalogue", options->known.path, err));
    /* Before the bank is claimed: the folder's own may be given with -t, and is then kept. */
    TRY(spare(claims, options->folder, "survey.bank", NULL, caller, err));
    TRY(claim_input(claims, "the template bank", options->bank_path, err));
    for (size_t i = 0; i < COUNT_OF(own_files); i++)
        TRY(spare(claims, options->folder, own_files[i].name, own_files[i].beginning, caller, err));
    return STATUS_OK;
}
