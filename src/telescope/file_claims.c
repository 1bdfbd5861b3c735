#include "telescope/file_claims.h"

#include "base/memory.h"
#include "os/path.h"
#include "telescope/presto/writer.h"

#include <stdlib.h>
#include <string.h>

static const char OUTPUT[] = "an output", HEADER[] = "an output's header";

/* In both spellings, since a new file in small letters would hide the one in capitals. */
Status partners_visit(const char *path, PartnerVisit *visit, void *context, Error *err)
{
    static const char *const partners[2][2] = {{".dat", ".DAT"}, {".inf", ".INF"}};
    const bool is_dat = path_has_extension(path, ".dat");
    if (!is_dat && !path_has_extension(path, ".inf"))
        return STATUS_OK;
    Status status = STATUS_OK;
    for (size_t i = 0; i < 2 && status == STATUS_OK; i++) {
        char *partner =
            format_text(err, "%.*s%s", (int)(strrchr(path, '.') - path), path, partners[is_dat][i]);
        status = partner ? visit(context, partner, err) : STATUS_NO_MEMORY;
        free(partner);
    }
    return status;
}

static Status claim_partner(void *claims, const char *path, Error *err)
{
    return claim_input(claims, "part of an input", path, err);
}

Status claim_observation(FileClaims *claims, const char *const *paths, size_t n_paths, Error *err)
{
    for (size_t i = 0; i < n_paths; i++) {
        TRY(claim_input(claims, "an input", paths[i], err));
        TRY(partners_visit(paths[i], claim_partner, claims, err));
    }
    return STATUS_OK;
}

Status claim_series_output(FileClaims *claims, const char *path, Error *err)
{
    TRY(claim_output(claims, OUTPUT, path, err));
    if (!path_has_extension(path, ".dat"))
        return STATUS_OK;
    char *inf_path = presto_inf_path(path, err);
    const Status status = inf_path ? claim_output(claims, HEADER, inf_path, err) : STATUS_NO_MEMORY;
    free(inf_path);
    return status;
}

Status claims_spare_series(const FileClaims *claims, const char *path, Error *err)
{
    TRY(claims_spare(claims, OUTPUT, path, err));
    if (!path_has_extension(path, ".dat"))
        return STATUS_OK;
    char *inf_path = presto_inf_path(path, err);
    const Status status = inf_path ? claims_spare(claims, HEADER, inf_path, err) : STATUS_NO_MEMORY;
    free(inf_path);
    return status;
}
