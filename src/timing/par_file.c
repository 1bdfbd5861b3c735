#include "timing/par_file.h"

#include "base/text.h"
#include "model/eccentric.h"
#include "model/spin_model.h"
#include "os/file.h"
#include "timing/par_terms.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 64 << 20 };

Status par_file_visit_lines(const char *path, ParLineVisitor *visit, void *context, Error *err)
{
    Bytes bytes;
    TRY(file_read_all(&bytes, path, MAX_FILE_BYTES, err));
    Status status = STATUS_OK;
    if (strlen((char *)bytes.data) < bytes.size)
        status =
            fail(err, STATUS_BAD_VALUE,
                 "%s: holds a NUL byte, so it is binary or UTF-16; save it as UTF-8 text", path);
    char *rest = text_skip_order_mark((char *)bytes.data);
    for (size_t number = 1; *rest && status == STATUS_OK; number++)
        if ((status = visit(context, text_trim(text_take_line(&rest)), err)) != STATUS_OK)
            error_set(err, "%s: line %zu: %s", path, number, err->text);
    free(bytes.data);
    return status;
}

static Status take_line(void *terms, char *line, Error *err)
{
    return par_terms_take_line(terms, line, err);
}

static Status check_for_folding(ParTerms *terms, Error *err)
{
    TRY(par_terms_finish(terms, err));
    const TimingModel *model = &terms->model;
    const TimingOrbit *orbit = &model->orbit;
    if (model->spin[0] == 0)
        return fail(err, STATUS_BAD_VALUE, "gives neither F0 nor P0");
    for (size_t k = 1; k < N_SPIN_TERMS; k++)
        if (model->spin[k] != 0 && model->spin_mjd == 0)
            return fail(err, STATUS_BAD_VALUE, "gives F%zu, but no PEPOCH", k);
    for (size_t k = 1; k < N_DM_TERMS; k++)
        if (model->dm[k] != 0 && model->dm_mjd == 0 && model->spin_mjd == 0)
            return fail(err, STATUS_BAD_VALUE, "gives DM%zu, but neither DMEPOCH nor PEPOCH", k);
    if (model->zero_mjd < 0 || model->zero_mjd > 1e6)
        return fail(err, STATUS_BAD_VALUE, "TZRMJD is not a modified Julian date");
    if (!terms->is_binary && orbit->radius_lt_s == 0)
        return STATUS_OK;
    if (orbit->radius_lt_s == 0 || orbit->rates[0] == 0 ||
        (orbit->node_mjd == 0 && orbit->periastron_mjd == 0))
        return fail(err, STATUS_BAD_VALUE, "an orbit needs A1, PB or FB0, and T0 or TASC");
    if (orbit->eccentricity < 0 || !(timing_orbit_eccentricity(orbit) <= MAX_ECCENTRICITY))
        return fail(err, STATUS_BAD_VALUE, "the eccentricity is outside 0 to %g", MAX_ECCENTRICITY);
    if (!(timing_orbit_speed(orbit) <= MAX_ORBIT_SPEED))
        return fail(err, STATUS_BAD_VALUE, "the orbit is faster than %g of the speed of light",
                    MAX_ORBIT_SPEED);
    return STATUS_OK;
}

Status par_file_read(TimingModel *model, const char *path, const Caller *caller, Error *err)
{
    ParTerms terms = {0};
    TRY(par_file_visit_lines(path, take_line, &terms, err));
    if (check_for_folding(&terms, err) != STATUS_OK)
        return fail(err, STATUS_BAD_VALUE, "%s: %s", path, err->text);
    if (*terms.ignored)
        log_line(caller, LOG_WARN,
                 "%s: these terms are ignored, and may smear or shift the pulse: %s", path,
                 text_trim(terms.ignored));
    *model = terms.model;
    return STATUS_OK;
}
