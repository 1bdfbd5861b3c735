#ifndef PERIASTRON_MODEL_BANK_H
#define PERIASTRON_MODEL_BANK_H

#include "base/status.h"
#include "model/delay.h"

enum { MAX_TEMPLATES = 1 << 24 };

/* Templates of one kind, each stored as its model's parameters and no more. Zeroed, it is empty.
 * Checkpoints and survey folders hold sums of these bytes, so a kind's layout must never change. */
typedef struct {
    DelayKind kind;
    float *parameters;
    size_t count, capacity;
} Bank;

/* Of each template in `parameters`. */
size_t bank_template_bytes(const Bank *bank);

Template bank_template(const Bank *bank, size_t number);

/* The first template decides the bank's kind. On failure the bank is unchanged. */
Status bank_add(Bank *bank, const Template *orbit, Error *err);

/* Leaves it zeroed. */
void bank_free(Bank *bank);

#endif
