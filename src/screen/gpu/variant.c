#include "screen/gpu/variant.h"

#include <string.h>

const Variant variants[N_VARIANTS] = {
    [VARIANT_PORTABLE] = {"portable", "", 32 << 10, false, false},
    [VARIANT_WIDE] = {"wide", "-DWIDE_LOCAL", 64 << 10, false, false},
    [VARIANT_LEAN] = {"lean", "-DLEAN", 16 << 10, false, true},
    [VARIANT_CLFFT] = {"clfft", "", 16 << 10, true, false},
};

Status variant_find(const Variant **variant, const char *name, Error *err)
{
    for (*variant = variants; *variant < variants + N_VARIANTS; ++*variant)
        if (strcmp((*variant)->name, name) == 0)
            return STATUS_OK;
    return fail(err, STATUS_BAD_VALUE, "--kernels: '%s' is not portable, wide, lean or clfft",
                name);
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

const Variant *variant_usual(const Device *device)
{
    const bool has_few_registers =
        device_is_gpu_of(device, "ATI") || device_is_gpu_of(device, "intel_gpu");
    return &variants[has_few_registers ? VARIANT_LEAN : VARIANT_PORTABLE];
}

bool variant_is_contender(const Variant *variant, const Device *device)
{
    if (variant == variant_usual(device))
        return true;
    /* Intel's compiler spills with 32 points to a work item. */
    return (variant == &variants[VARIANT_PORTABLE] || variant == &variants[VARIANT_WIDE]) &&
           !device_is_gpu_of(device, "intel_gpu");
}
