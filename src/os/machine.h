#ifndef PERIASTRON_OS_MACHINE_H
#define PERIASTRON_OS_MACHINE_H

#include <stdint.h>

/* For a report. Nothing here identifies the machine or its owner. */
typedef struct {
    char system[200];    /* Such as "Linux 6.1.0 x86_64". */
    char processor[128]; /* Its model, or "unknown model". */
} Machine;

Machine machine_describe(void);

/* All of it, used or not; or what a container, a batch system or `ulimit -v` allows, if less. */
uint64_t machine_memory_bytes(void);

#endif
