#ifndef PERIASTRON_SCREEN_GPU_SOURCES_H
#define PERIASTRON_SCREEN_GPU_SOURCES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_KERNEL_SOURCES = 8 };

/* The embedded texts of one program, in order. Returns how many there are. */
size_t kernel_sources(const char *texts[MAX_KERNEL_SOURCES], bool with_library_fft);

/* Changes whenever a release changes any kernel. */
uint32_t kernel_sources_checksum(void);

#endif
