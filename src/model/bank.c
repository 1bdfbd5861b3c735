#include "model/bank.h"

#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>

size_t bank_template_bytes(const Bank *bank)
{
    return delay_model(bank->kind)->n_parameters * sizeof(float);
}

Template bank_template(const Bank *bank, size_t number)
{
    const size_t n_parameters = delay_model(bank->kind)->n_parameters;
    double parameters[MAX_ORBIT_PARAMETERS] = {0};
    for (size_t p = 0; p < n_parameters; p++)
        parameters[p] = bank->parameters[number * n_parameters + p];
    return orbit_make(bank->kind, parameters);
}

Status bank_add(Bank *bank, const Template *orbit, Error *err)
{
    assert(bank->count == 0 || bank->kind == orbit->kind);
    double parameters[MAX_ORBIT_PARAMETERS];
    const size_t n_parameters = orbit_parameters(parameters, orbit);
    float *room = grow_array(bank->parameters, &bank->capacity, bank->count + 1,
                             n_parameters * sizeof *room, err);
    if (!room)
        return STATUS_NO_MEMORY;
    for (size_t p = 0; p < n_parameters; p++)
        room[bank->count * n_parameters + p] = (float)parameters[p];
    *bank = (Bank){orbit->kind, room, bank->count + 1, bank->capacity};
    return STATUS_OK;
}

void bank_free(Bank *bank)
{
    free(bank->parameters);
    *bank = (Bank){0};
}
