#include "formats/bank_file.h"

#include "formats/text_table.h"
#include "os/file.h"

#define ECCENTRIC_MARK "eccentric"

static Status add_template(Bank *bank, DelayKind kind, const double *values, Error *err)
{
    if (bank->count > 0 && bank->kind != kind)
        return fail(err, STATUS_BAD_VALUE,
                    "circular and eccentric templates cannot share a bank; write a circle as "
                    "'" ECCENTRIC_MARK " PERIOD RADIUS PHASE 0 0'");
    const Template orbit = template_make(kind, values);
    const char *fault = orbit_fault(&orbit);
    if (fault)
        return fail(err, STATUS_BAD_VALUE, "%s", fault);
    if (bank->count == MAX_TEMPLATES)
        return fail(err, STATUS_BAD_VALUE, "more than the limit of %d templates; split the bank",
                    MAX_TEMPLATES);
    return bank_add(bank, &orbit, err);
}

static Status add_circular(void *bank, const double *values, Error *err)
{
    return add_template(bank, DELAY_CIRCULAR, values, err);
}

static Status add_eccentric(void *bank, const double *values, Error *err)
{
    return add_template(bank, DELAY_ECCENTRIC, values, err);
}

Status bank_read(Bank *bank, const char *path, const Caller *caller, Error *err)
{
    *bank = (Bank){0};
    const DelayModel *circle = delay_model(DELAY_CIRCULAR), *ellipse = delay_model(DELAY_ECCENTRIC);
    const MarkedRows marked = {ECCENTRIC_MARK, ellipse->parameter_names, ellipse->n_parameters,
                               add_eccentric};
    const TextTable table = {path, STATUS_FILE, caller, .context = bank};
    Status status = text_table_read_two_forms(&table, circle->parameter_names, circle->n_parameters,
                                              add_circular, &marked, err);
    if (status == STATUS_OK && bank->count == 0)
        status = fail(err, STATUS_BAD_VALUE, "%s: holds no template", path);
    if (status != STATUS_OK)
        bank_free(bank);
    return status;
}

Status bank_write(const char *path, const Bank *bank, Error *err)
{
    const char *mark = bank->kind == DELAY_ECCENTRIC ? ECCENTRIC_MARK " " : "";
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    for (size_t i = 0; i < bank->count && !ferror(file.stream); i++) {
        const Template orbit = bank_template(bank, i);
        char text[TEMPLATE_TEXT_BYTES];
        fprintf(file.stream, "%s%s\n", mark, template_format(text, &orbit));
    }
    return atomic_file_commit(&file, err);
}
