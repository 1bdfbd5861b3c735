#ifndef PERIASTRON_LIBRARY_DATA_FLAGS_H
#define PERIASTRON_LIBRARY_DATA_FLAGS_H

#include "clean/clean_options.h"
#include "flags/flag.h"
#include "telescope/reader_options.h"

/* The flags that every command takes alike for telescope data. Each macro fills a FlagGroup. */

extern const Flag reading_flags[], span_flags[], zap_format_flags[], masking_flags[],
    downsampling_flags[];

#define READING_FLAGS(Type, member)                                                                \
    "Reading", reading_flags, .offset = OFFSET_AS(ReaderOptions, Type, member)
/* Only --start and --length of those. */
#define SPAN_FLAGS(Type, member) span_flags, .offset = OFFSET_AS(ReaderOptions, Type, member)
#define ZAP_FORMAT_FLAGS(Type, member)                                                             \
    .flags = zap_format_flags, .offset = OFFSET_AS(ReaderOptions, Type, member)
#define MASKING_FLAGS(Type, member)                                                                \
    "Cleaning", masking_flags, .offset = OFFSET_AS(CleanOptions, Type, member)
#define DOWNSAMPLING_FLAGS(Type, member)                                                           \
    .flags = downsampling_flags, .offset = OFFSET_AS(CleanOptions, Type, member)

/* Checks the value of --site, and stores the text. */
Status parse_site(void *field, const char *text, Error *err);

/* Reads the value of --dm into a DmRange: DM, LOW:HIGH or LOW:HIGH:STEP. */
Status parse_dm_range(void *range, const char *text, Error *err);

#endif
