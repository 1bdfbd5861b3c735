#include "cli/checks/agreement.h"
#include "scratch_file.h"

#include <gsl/gsl_errno.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = scratch_file(".cand", data, size);
    Result result;
    Error err;
    if (result_read(&result, path, &err) == STATUS_OK) {
        gsl_set_error_handler_off();
        /* Its first rows stand in for a second result. */
        Result shorter = result;
        shorter.rows.count -= shorter.rows.count > 0;
        FILE *reasons = fopen(path, "w");
        REQUIRE(reasons);
        REQUIRE(results_agree(&result, &shorter, DEFAULT_POWER_TOLERANCE, reasons) ==
                results_agree(&shorter, &result, DEFAULT_POWER_TOLERANCE, reasons));
        fclose(reasons);
    }
    remove(path);
    return 0;
}
