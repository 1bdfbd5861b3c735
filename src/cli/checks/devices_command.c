#include "cli/checks/inventory.h"
#include "cli/command.h"

#include <inttypes.h>

static const FlagGroup no_groups[] = {{0}};

static const Syntax syntax = {
    .usage = "devices",
    .about = "Lists the OpenCL devices with their limits, the kernels that each can run, and the "
             "one that --engine auto takes. A device's number is what --device takes.",
    .groups = no_groups,
    .notes = "Exit code: 0, also when there is no device; 4 a bad flag; 5 the driver hangs.",
    .help_ends_parsing = true,
};

static void print_variants(const Device *device)
{
    for (const Variant *variant = variants; variant < variants + N_VARIANTS; variant++) {
        Error err;
        const bool can_run = inventory_check_variant(variant, device, &err) == STATUS_OK;
        printf("  %-16s%-10s%s%s\n", variant == variants ? "Kernels" : "", variant->name,
               can_run ? "yes" : "no: ", can_run ? "" : err.text);
    }
}

static void print_device(const Inventory *inventory, const Device *device)
{
    inventory_print_title(inventory, device);
    printf("  Version         %s\n", device->version);
    printf("  Compute units   %u at %u MHz\n", device->n_compute_units, device->clock_mhz);
    printf("  Memory          %" PRIu64 " MiB%s\n", device->memory_bytes >> 20,
           device->shares_host_memory ? ", shared with the host" : "");
    printf("  Largest buffer  %" PRIu64 " MiB\n", device->largest_buffer_bytes >> 20);
    printf("  Local memory    %" PRIu64 " KiB\n", device->local_memory_bytes >> 10);
    printf("  Work groups     up to %" PRIu64 "\n", device->max_group_size);
    Error err;
    if (device_check(device, &err) == STATUS_OK)
        print_variants(device);
    else
        printf("  Cannot be used: %s\n", err.text);
    putchar('\n');
}

static void print_choice(const DeviceList *list, const char *engine, bool needs_gpu)
{
    const DeviceRequest request = {.number = -1, .needs_gpu = needs_gpu};
    const Device *device;
    Error err;
    if (device_choose(&device, list, &request, &err) != STATUS_OK)
        printf("--engine %s takes the CPU: %s.\n", engine, err.text);
    else if (device_check(device, &err) != STATUS_OK)
        printf("--engine %s takes the CPU: no %s can be used.\n", engine,
               needs_gpu ? "GPU" : "device");
    else
        printf("--engine %s takes device %td: %s.\n", engine, device - list->devices, device->name);
}

static Status list_devices(Error *err)
{
    const Inventory *inventory;
    TRY(inventory_take(&inventory, err));
    const DeviceList *list = &inventory->list;
    if (list->count == 0) {
        printf("No OpenCL devices: %s.\n--engine auto takes the CPU.\n", inventory->why_none.text);
        return STATUS_OK;
    }
    for (size_t d = 0; d < list->count; d++)
        print_device(inventory, &list->devices[d]);
    print_choice(list, "auto", true);
    print_choice(list, "opencl", false);
    return STATUS_OK;
}

static int run(int argc, char **argv)
{
    Error err;
    CommandLine line;
    Status status = command_parse(&line, NULL, &syntax, argc, argv, &err);
    if (status == STATUS_OK && line.n_operands > 0)
        status = fail(&err, STATUS_BAD_VALUE, "unexpected '%s'; see --help", line.operands[0]);
    return command_finish(status == STATUS_OK ? list_devices(&err) : status, &err);
}

const Command devices_command = {"devices", "List the OpenCL devices", run, &syntax};
