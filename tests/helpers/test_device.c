#include "test_device.h"

#include "check.h"

typedef struct {
    Kit kit;
    const float *values;
    size_t count;
    cl_mem buffer;
} Holder;

Session *test_session(void)
{
    Session *session;
    CHECK_OK(
        session_open(&session, &(DeviceRequest){.number = -1}, NULL, &test_caller, &test_error));
    if (session_wait(session, &test_error) != STATUS_OK)
        test_skip(test_error.text);
    return session;
}

static Status upload(void *argument, Error *err)
{
    Holder *self = argument;
    return kit_add_buffer(&self->buffer, &self->kit, self->count * sizeof(float), self->values,
                          err);
}

Status test_kit_holding(Kit **kit, cl_mem *buffer, Session *session, const float *values,
                        size_t count)
{
    TRY(kit_open(kit, session, sizeof(Holder), &test_error));
    Holder *holder = (Holder *)*kit;
    holder->values = values;
    holder->count = count;
    TRY(kit_run(*kit, upload, &test_error));
    *buffer = holder->buffer;
    return STATUS_OK;
}
