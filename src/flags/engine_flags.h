#ifndef PERIASTRON_FLAGS_ENGINE_FLAGS_H
#define PERIASTRON_FLAGS_ENGINE_FLAGS_H

#include "flags/flag.h"
#include "search/search.h"

/* The flags that choose where the work runs. */

extern const Flag thread_flags[], engine_flags[];

/* Each fills a FlagGroup. */
#define THREAD_FLAGS "Computing", .flags = thread_flags, .fills_caller = true
#define ENGINE_FLAGS(Type, member)                                                                 \
    .flags = engine_flags, .offset = OFFSET_AS(EngineOptions, Type, member)

#define DEFAULT_ENGINE_OPTIONS ((EngineOptions){.engine = ENGINE_AUTO, .device_number = -1})

/* Gives the caller all cores, and the vectors that PERIASTRON_VECTORS allows. */
Status caller_take_machine(Caller *caller, Error *err);

/* Gives the options the user's cache folder, if there is one. Its name is kept in `folder`. */
enum { CACHE_FOLDER_BYTES = 4096 };
void engine_options_use_cache(EngineOptions *options, char folder[CACHE_FOLDER_BYTES]);

#endif
