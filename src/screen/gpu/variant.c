#include "screen/gpu/variant.h"

#include <string.h>

const Variant variants[N_VARIANTS] = {
    [VARIANT_PORTABLE] = {"portable", "", 32 << 10, false},
    [VARIANT_WIDE] = {"wide", "-DWIDE_LOCAL", 64 << 10, false},
    [VARIANT_CLFFT] = {"clfft", "", 16 << 10, true},
};

Status variant_find(const Variant **variant, const char *name, Error *err)
{
    for (*variant = variants; *variant < variants + N_VARIANTS; ++*variant)
        if (strcmp((*variant)->name, name) == 0)
            return STATUS_OK;
    return fail(err, STATUS_BAD_VALUE, "--kernels: '%s' is not portable, wide or clfft", name);
}

Status variant_check(const Variant *variant, const Device *device, Error *err)
{
    /* NVIDIA's driver says 48 KiB but builds kernels with all that the card has. Where that is too
     * little the build fails, and the variant is passed over. */
    const bool may_have_more =
        device_is_from(device, "NVIDIA") && device->local_memory_bytes == 48 << 10;
    if (device->local_memory_bytes < variant->local_memory_bytes && !may_have_more)
        return fail(err, STATUS_DEVICE, "the %s kernels need %u KiB of local memory, and it has %u",
                    variant->name, variant->local_memory_bytes >> 10,
                    (unsigned)(device->local_memory_bytes >> 10));
    return STATUS_OK;
}
