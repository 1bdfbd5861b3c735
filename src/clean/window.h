#ifndef PERIASTRON_CLEAN_WINDOW_H
#define PERIASTRON_CLEAN_WINDOW_H

#include "clean/records.h"
#include "opencl/kit.h"

/* Cleaned samples, a row for each channel, on the host or on a device. */
typedef struct {
    Level *levels; /* NULL on a device. */
    Kit *kit;
    cl_mem buffer;
    size_t n_channels, width, stride;
} Window;

/* A stride for rows of `count` items, so that they do not compete for the same places in a cache.
 */
static inline size_t odd_cache_lines(size_t count, size_t item_bytes)
{
    const size_t per_line = 64 / item_bytes;
    return ((count + per_line - 1) / per_line | 1) * per_line;
}

/* The stretch of an observation that a window holds at the moment. The columns on either side hold
 * the samples before and after it, and zeros where there are none. */
typedef struct {
    Window window;
    size_t column; /* Of sample `first`. */
    uint64_t first;
    size_t count;
    bool is_last;
    int64_t total; /* In the last part: of all the observation's levels. */
} Part;

/* For the stages that work on a window on a device. */

ProgramSource window_program(const char *text);

/* Rows of groups, with a group for every tile_length of `count` things. */
static inline Launch window_launch(size_t count, size_t tile_length, size_t n_rows)
{
    return (Launch){BEAM_GROUP_SIZE, (count + tile_length - 1) / tile_length, n_rows};
}

#define wrong_numbers(err, what)                                                                   \
    fail(err, STATUS_WRONG_ANSWER, "it returned wrong numbers (%s)", what)

#endif
