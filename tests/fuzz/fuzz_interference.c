#include "scratch_file.h"
#include "telescope/interference.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = scratch_file(".birds", data, size);
    for (ZapFormat format = ZAP_ZAPLIST; format <= ZAP_PEASOUP; format++) {
        ZapList zaps;
        Error err;
        if (interference_read(&zaps, path, format, 100, QUIET_CALLER, &err) != STATUS_OK) {
            REQUIRE(!zaps.ranges);
            continue;
        }
        for (size_t i = 0; i < zaps.count; i++) {
            const double width_hz = zaps.ranges[i].high_hz - zaps.ranges[i].low_hz;
            REQUIRE(width_hz >= 0 && isfinite(width_hz));
        }
        free(zaps.ranges);
    }
    remove(path);
    return 0;
}
