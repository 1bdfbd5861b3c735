#include "scratch_file.h"
#include "telescope/interference.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = scratch_file(".birds", data, size);
    for (ZapFormat format = ZAP_ZAPLIST; format <= ZAP_PEASOUP; format++) {
        ZapList zaps;
        Error err;
        REQUIRE(interference_read(&zaps, path, format, 100, &err) == STATUS_OK || !zaps.ranges);
        for (const ZapRange *range = zaps.ranges; zaps.count > 0; range++, zaps.count--)
            REQUIRE(range->low_hz <= range->high_hz && isfinite(range->high_hz - range->low_hz));
        free(zaps.ranges);
    }
    remove(path);
    return 0;
}
