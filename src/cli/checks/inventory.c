#include "cli/checks/inventory.h"

#include "opencl/guard.h"
#include "os/shared_library.h"

#include <stdio.h>

static Status fill(void *argument, Error *err)
{
    (void)err;
    Inventory *inventory = argument;
    if (device_list_fill(&inventory->list, &inventory->why_none) != STATUS_OK)
        inventory->list.count = 0;
    return STATUS_OK;
}

static Status release_nothing(void *argument, Error *err)
{
    (void)argument;
    (void)err;
    return STATUS_OK;
}

Status inventory_take(const Inventory **inventory, Error *err)
{
    /* A driver that was given up on may yet wake and write to this. */
    static Inventory taken;
    *inventory = &taken;
    Guard *guard;
    TRY(guard_open(&guard, err));
    const Status status = guard_run(guard, fill, &taken, DEADLINE_WORK, err);
    guard_close(guard, release_nothing, NULL);
    return status == STATUS_OK ? status : fail(err, status, "OpenCL: %s", err->text);
}

Status inventory_check_variant(const Variant *variant, const Device *device, Error *err)
{
    TRY(variant_check(variant, device, err));
    if (variant->uses_library_fft &&
        shared_library_load(NULL, "clFFT", 2, NULL, 0, err) != STATUS_OK)
        return STATUS_DEVICE;
    return STATUS_OK;
}

void inventory_print_title(const Inventory *inventory, const Device *device)
{
    printf("Device %td: %s (%s, %s), driver %s\n", device - inventory->list.devices, device->name,
           device->is_gpu ? "GPU" : "not a GPU", device->vendor, device->driver);
}
