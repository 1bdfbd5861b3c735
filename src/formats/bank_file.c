#include "formats/bank_file.h"

#include "formats/text_table.h"
#include "os/file.h"

#include <assert.h>

static Status add_template(void *context, const double *values, Error *err)
{
    Bank *bank = context;
    const Template orbit = template_make(DELAY_CIRCULAR, values);
    const char *fault = orbit_fault(&orbit);
    if (fault)
        return fail(err, STATUS_BAD_VALUE, "%s", fault);
    if (bank->count == MAX_TEMPLATES)
        return fail(err, STATUS_BAD_VALUE, "more than the limit of %d templates; split the bank",
                    MAX_TEMPLATES);
    return bank_add(bank, &orbit, err);
}

Status bank_read(Bank *bank, const char *path, const Caller *caller, Error *err)
{
    *bank = (Bank){0};
    const DelayModel *model = delay_model(DELAY_CIRCULAR);
    const TextTable table = {path, STATUS_FILE, caller, bank};
    Status status = text_table_read_rows(&table, model->parameter_names, model->n_parameters,
                                         add_template, err);
    if (status == STATUS_OK && bank->count == 0)
        status = fail(err, STATUS_BAD_VALUE, "%s: holds no template", path);
    if (status != STATUS_OK)
        bank_free(bank);
    return status;
}

Status bank_write(const char *path, const Bank *bank, Error *err)
{
    assert(bank->kind == DELAY_CIRCULAR);
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    for (size_t i = 0; i < bank->count && !ferror(file.stream); i++) {
        const Template orbit = bank_template(bank, i);
        char text[TEMPLATE_TEXT_BYTES];
        fprintf(file.stream, "%s\n", template_format(text, &orbit));
    }
    return atomic_file_commit(&file, err);
}
