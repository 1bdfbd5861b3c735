#ifndef PERIASTRON_CLI_CHECKS_INVENTORY_H
#define PERIASTRON_CLI_CHECKS_INVENTORY_H

#include "screen/gpu/variant.h"

/* This machine's OpenCL devices, for the commands that report on them. */

typedef struct {
    DeviceList list;
    Error why_none; /* If the list is empty. */
} Inventory;

/* Having no library, platform or device is no failure; a driver that hangs is. Call it once. The
 * inventory lasts until the program ends. */
Status inventory_take(const Inventory **inventory, Error *err);

/* variant_check(), and also whether the library that a variant needs is installed. */
Status inventory_check_variant(const Variant *variant, const Device *device, Error *err);

/* Its number, name and driver, on one line of standard output. */
void inventory_print_title(const Inventory *inventory, const Device *device);

#endif
