#ifndef PERIASTRON_FLAGS_ORBIT_FLAGS_H
#define PERIASTRON_FLAGS_ORBIT_FLAGS_H

#include "flags/flag.h"
#include "staged/request.h"

/* The flags that name a range of orbits, and those of a search in stages. */

extern const Flag orbit_space_flags[], depth_flags[];

/* Each fills a FlagGroup. */
#define ORBIT_SPACE_FLAGS(Type, member)                                                            \
    .flags = orbit_space_flags, .offset = OFFSET_AS(OrbitSpace, Type, member)
#define DEPTH_FLAGS(Type, member)                                                                  \
    .flags = depth_flags, .offset = OFFSET_AS(StagedRequest, Type, member)

#endif
