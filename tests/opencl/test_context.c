#include "check.h"
#include "test_device.h"

static bool can_work(Session *session)
{
    Kit *kit;
    cl_mem buffer;
    const Status status = test_kit_holding(&kit, &buffer, session, &(float){1}, 1);
    kit_close(kit);
    return status == STATUS_OK;
}

TEST(opencl_sessions_share_a_context_that_outlives_its_maker)
{
    Session *first = test_session(), *second = test_session();
    CHECK(first->context == second->context && first->queue != second->queue);
    session_close(first);
    Session *third = test_session();
    CHECK(third->context == second->context && can_work(second) && can_work(third));
    session_close(second);
    session_close(third);
    Session *alone = test_session();
    CHECK(can_work(alone));
    session_close(alone);
}

TEST(opencl_context_is_not_handed_out_again_after_a_failure)
{
    Session *bystander = test_session(), *renewed = test_session();
    renewed->is_suspect = true;
    CHECK(can_work(renewed) && renewed->context != bystander->context && can_work(bystander));

    Session *leaving = test_session();
    CHECK(leaving->context == renewed->context);
    session_leave(leaving);
    Session *closing = test_session();
    CHECK(closing->context != renewed->context);
    Session *witness = test_session();
    closing->is_suspect = true;
    session_close(closing);
    Session *last = test_session();
    CHECK(last->context != witness->context && can_work(witness));

    Session *const open[] = {bystander, renewed, leaving, witness, last};
    for (size_t i = 0; i < COUNT_OF(open); i++)
        session_close(open[i]);
}
