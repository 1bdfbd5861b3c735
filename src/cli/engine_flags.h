#ifndef PERIASTRON_CLI_ENGINE_FLAGS_H
#define PERIASTRON_CLI_ENGINE_FLAGS_H

#include "cli/flags.h"
#include "search/search.h"

/* The flags that choose where the work runs. */

extern const Flag thread_flags[], engine_flags[];

/* Each fills a FlagGroup. --nthreads goes straight to the console. */
#define THREAD_FLAGS "Computing", .flags = thread_flags
#define ENGINE_FLAGS(Type, member)                                                                 \
    .flags = engine_flags, .offset = OFFSET_AS(EngineOptions, Type, member)

#define DEFAULT_ENGINE_OPTIONS ((EngineOptions){.engine = ENGINE_AUTO, .device_number = -1})

/* Gives a run by hand the user's cache folder. Nothing needs releasing. */
void engine_options_for_user(EngineOptions *options);

#endif
