#include "check.h"
#include "screen/narrow.h"

#include <string.h>

TEST(narrowing_gives_the_same_bits_with_any_vectors)
{
    enum { COUNT = 5003 };
    double *values = test_memory(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = test_gaussian() * exp2(test_uniform(-28, 12));
    values[0] = 0.5, values[1] = -0x1p-25, values[2] = 0.5 + 0x1p-12;
    uint16_t *plain = test_memory(COUNT + 1, 2), *fast = test_memory(COUNT + 1, 2);
    narrow_for(PRECISION_COARSE, VECTORS_PLAIN)(plain, values, COUNT, 2);
    narrow_for(PRECISION_COARSE, test_caller.vectors)(fast, values, COUNT, 2);
    CHECK(plain[0] == 0x3C00 && plain[1] == 0x8001 && plain[2] == 0x3C00 && plain[COUNT] == 0);
    CHECK(memcmp(plain, fast, (COUNT + 1) * 2) == 0);
}
