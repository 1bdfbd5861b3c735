#include "opencl/variant.h"

#include <string.h>

/* NVIDIA's driver reports 48 KiB of local memory, but builds kernels with as much as the card has.
 * Where that is too little the build fails, and the variant is passed over. */
const Variant variants[N_VARIANTS] = {
    [VARIANT_PORTABLE] = {"portable", "", 256, 32 << 10, NULL, false},
    [VARIANT_WIDE] = {"wide", "-DWHOLE_EXCHANGE -DPADDED_EXCHANGE", 256, 64 << 10, NULL, false},
    [VARIANT_NVIDIA] = {"nvidia", "-DINLINE_PTX -DWHOLE_EXCHANGE -DPADDED_EXCHANGE", 256, 48 << 10,
                        "NVIDIA", false},
    [VARIANT_CLFFT] = {"clfft", "", 256, 16 << 10, NULL, true},
};

Status variant_find(const Variant **variant, const char *name, Error *err)
{
    for (*variant = variants; *variant < variants + N_VARIANTS; ++*variant)
        if (strcmp((*variant)->name, name) == 0)
            return STATUS_OK;
    return fail(err, STATUS_BAD_VALUE, "--kernels: '%s' is not portable, wide, nvidia or clfft",
                name);
}

Status variant_check(const Variant *variant, const Device *device, Error *err)
{
    if (variant->vendor && !device_is_from(device, variant->vendor))
        return fail(err, STATUS_DEVICE, "the %s kernels need a GPU from %s", variant->name,
                    variant->vendor);
    if (device->local_memory_bytes < variant->local_memory_bytes)
        return fail(err, STATUS_DEVICE, "the %s kernels need %u KiB of local memory, and it has %u",
                    variant->name, variant->local_memory_bytes >> 10,
                    (unsigned)(device->local_memory_bytes >> 10));
    if (device->max_group_size < variant->column_group_size)
        return fail(err, STATUS_DEVICE, "the %s kernels need work groups of %u, and it allows %u",
                    variant->name, variant->column_group_size, (unsigned)device->max_group_size);
    return STATUS_OK;
}
