#include "read_observation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_observation(".fil", data, size);
    return 0;
}
