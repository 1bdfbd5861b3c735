#include "check.h"
#include "test_device.h"

enum { COUNT = 1 << 16, KIT_BYTES = COUNT * sizeof(float) };

static Kit *open_kit(Session *session)
{
    Kit *kit;
    cl_mem buffer;
    CHECK_OK(test_kit_holding(&kit, &buffer, session, test_memory(COUNT, sizeof(float)), COUNT));
    return kit;
}

TEST(opencl_spare_kits_yield_their_memory_only_when_it_is_needed)
{
    Session *session = test_session();
    session->memory_limit_bytes = 2 * (uint64_t)KIT_BYTES;
    Kit *spare = open_kit(session);
    CHECK(session_free_bytes(session) == KIT_BYTES);
    spare->is_spare = true;
    Kit *second = open_kit(session);
    CHECK(session_free_bytes(session) == KIT_BYTES && !kit_is_lost(spare));
    Kit *third = open_kit(session);
    CHECK(session_free_bytes(session) == 0 && kit_is_lost(spare) && !kit_is_lost(second));

    session_leave(session);
    Kit *late;
    CHECK(kit_is_lost(second) &&
          kit_open(&late, session, sizeof *late, &test_error) == STATUS_DEVICE);
    kit_close(spare);
    kit_close(second);
    kit_close(third);
    session_close(session);
}
