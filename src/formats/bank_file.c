#include "formats/bank_file.h"

#include "base/memory.h"
#include "formats/text_table.h"
#include "model/resample.h"
#include "os/file.h"

#include <math.h>
#include <stdlib.h>

const char *template_fault(const Template *orbit)
{
    if (!isfinite(orbit->period_s))
        return "the period is too large for float32";
    if (orbit->period_s == 0)
        return "the period is zero";
    if (orbit->period_s < 1e-3F)
        return "the period is below the limit of 0.001 s";
    if (!(fabsf(orbit->radius_lt_s) <= 1e5F))
        return "the radius is beyond the limit of 100000 light-seconds";
    /* Beyond this, float32 steps of the angle pass a thousandth of a radian. */
    if (!(fabsf(orbit->phase_rad) <= 1e4F))
        return "the phase is beyond the limit of 10000 rad";
    if (!template_is_physical(orbit))
        return "the orbit is as fast as light or faster";
    return NULL;
}

static Status read_templates(Bank *bank, TextTable *table, Error *err)
{
    static const char *const names[] = {"period", "radius", "phase"};
    size_t capacity = 0;
    for (;;) {
        double values[COUNT_OF(names)];
        bool found;
        TRY(text_table_next_row(table, values, names, COUNT_OF(names), &found, err));
        if (!found)
            return STATUS_OK;
        const Template orbit = {(float)values[0], (float)values[1], (float)values[2]};
        const char *fault = template_fault(&orbit);
        if (fault) {
            error_set(err, "%s", fault);
            return text_table_blame(table, err);
        }
        if (bank->count == MAX_TEMPLATES) {
            error_set(err, "more than the limit of %d templates; split the bank", MAX_TEMPLATES);
            return text_table_blame(table, err);
        }
        Template *grown =
            grow_array(bank->templates, &capacity, bank->count + 1, sizeof orbit, err);
        if (!grown)
            return STATUS_NO_MEMORY;
        bank->templates = grown;
        bank->templates[bank->count++] = orbit;
    }
}

Status bank_read(Bank *bank, const char *path, const Caller *caller, Error *err)
{
    *bank = (Bank){0};
    TextTable *table;
    TRY(text_table_open(&table, path, caller, err));
    Status status = read_templates(bank, table, err);
    text_table_close(table);
    if (status == STATUS_OK && bank->count == 0)
        status = fail(err, STATUS_BAD_VALUE, "%s: holds no template", path);
    if (status != STATUS_OK) {
        free(bank->templates);
        *bank = (Bank){0};
    }
    return status;
}

Status bank_write(const char *path, const Bank *bank, Error *err)
{
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    for (size_t i = 0; i < bank->count && !ferror(file.stream); i++) {
        const Template *orbit = &bank->templates[i];
        fprintf(file.stream, "%.9g %.9g %.9g\n", orbit->period_s, orbit->radius_lt_s,
                orbit->phase_rad);
    }
    return atomic_file_commit(&file, err);
}
