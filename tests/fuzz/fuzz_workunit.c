#include "base/memory.h"
#include "formats/workunit.h"
#include "scratch_file.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const extensions[] = {".bin4", ".binary"};
    for (size_t e = 0; e < COUNT_OF(extensions); e++) {
        const char *path = scratch_file(extensions[e], data, size);
        WorkunitHeader header;
        Series series;
        Error err;
        REQUIRE(workunit_read(&header, &series, path, QUIET_CALLER, &err) == STATUS_OK ||
                !series.samples);
        for (uint32_t i = 0; i < series.n_samples; i++)
            REQUIRE(isfinite(series.samples[i]));
        free_large(series.samples);
        remove(path);
    }
    return 0;
}
