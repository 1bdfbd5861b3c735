#include "formats/bank_file.h"

#include "formats/text_table.h"
#include "os/file.h"

#include <assert.h>

static Status read_templates(Bank *bank, TextTable *table, Error *err)
{
    const DelayModel *model = delay_model(DELAY_CIRCULAR);
    for (;;) {
        double values[MAX_ORBIT_PARAMETERS];
        bool found;
        TRY(text_table_next_row(table, values, model->parameter_names, model->n_parameters, &found,
                                err));
        if (!found)
            return STATUS_OK;
        const Template orbit = template_make(DELAY_CIRCULAR, values);
        const char *fault = orbit_fault(&orbit);
        if (fault) {
            error_set(err, "%s", fault);
            return text_table_blame(table, err);
        }
        if (bank->count == MAX_TEMPLATES) {
            error_set(err, "more than the limit of %d templates; split the bank", MAX_TEMPLATES);
            return text_table_blame(table, err);
        }
        TRY(bank_add(bank, &orbit, err));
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
