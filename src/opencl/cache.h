#ifndef PERIASTRON_OPENCL_CACHE_H
#define PERIASTRON_OPENCL_CACHE_H

#include "opencl/session.h"
#include "os/file.h"

/* Things that are slow to work out about a device, kept in checksummed files. An entry is tied to
 * the device, its driver and the `subject`, which should hold a program_checksum(). The cache only
 * saves time, so every failure just reads as an entry that is not there. */

bool cache_load(Bytes *value, const Session *session, const char *subject);
void cache_store(const Session *session, const char *subject, const void *value, size_t size);
void cache_remove(const Session *session, const char *subject);

#endif
