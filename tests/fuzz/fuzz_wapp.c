#include "read_observation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_observation(".wapp2.0001", data, size);
    return 0;
}
