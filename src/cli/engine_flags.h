#ifndef PERIASTRON_CLI_ENGINE_FLAGS_H
#define PERIASTRON_CLI_ENGINE_FLAGS_H

#include "cli/flags.h"
#include "search/search.h"

#include <getopt.h>
#include <stdio.h>

/* The flags that choose where a search runs, for every command that searches. */

extern const Flag thread_flags[], engine_flags[];

/* Each fills a FlagGroup. --nthreads goes straight to the console. */
#define THREAD_FLAGS "Computing", .flags = thread_flags
#define ENGINE_FLAGS(Type, member)                                                                 \
    .flags = engine_flags, .offset = OFFSET_AS(EngineOptions, Type, member)

/* Clear of letters, and of the codes from 256 up that a command gives its own long flags. */
enum {
    FLAG_ENGINE = 1024,
    FLAG_NTHREADS,
    FLAG_DEVICE_MEMORY_LIMIT,
    FLAG_NO_FALLBACK,
    FLAG_KERNELS,
};

/* For getopt_long's option string and table. */
#define ENGINE_SHORT_FLAGS "D:"
// clang-format off
#define ENGINE_LONG_FLAGS                                                                          \
    {"engine", required_argument, NULL, FLAG_ENGINE},                                              \
    {"device", required_argument, NULL, 'D'},                                                      \
    {"nthreads", required_argument, NULL, FLAG_NTHREADS},                                          \
    {"device-memory-limit", required_argument, NULL, FLAG_DEVICE_MEMORY_LIMIT},                    \
    {"no-fallback", no_argument, NULL, FLAG_NO_FALLBACK},                                          \
    {"kernels", required_argument, NULL, FLAG_KERNELS}
// clang-format on

/* n_threads stays 0 until a flag or engine_options_for_user() sets it. */
#define DEFAULT_ENGINE_OPTIONS ((EngineOptions){.engine = ENGINE_AUTO, .device_number = -1})

/* Whether getopt_long's result is one of these flags. */
bool is_engine_flag(int flag);
Status engine_flag_parse(EngineOptions *options, int flag, const char *value, Error *err);

/* Completes the options of a run by hand: all cores unless a flag said otherwise, and the user's
 * cache folder. Nothing needs releasing. */
void engine_options_for_user(EngineOptions *options);

/* Their lines for --help, with the text starting in column 32. */
void engine_flags_print_help(FILE *stream);

#endif
