#include "formats/zap_file.h"
#include "scratch_file.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = scratch_file(".zap", data, size);
    ZapList zaps;
    Error err;
    REQUIRE(zap_list_read(&zaps, path, QUIET_CALLER, &err) == STATUS_OK || !zaps.ranges);
    for (size_t i = 0; i < zaps.count; i++) {
        const ZapRange range = zaps.ranges[i];
        REQUIRE(isfinite(range.low_hz) && isfinite(range.high_hz) && range.low_hz <= range.high_hz);
    }
    free(zaps.ranges);
    remove(path);
    return 0;
}
