#ifndef PERIASTRON_CLEAN_CLEAN_OPTIONS_H
#define PERIASTRON_CLEAN_CLEAN_OPTIONS_H

#include "base/status.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_DOWNSAMPLE = 4096 };

/* How spectra are prepared for dedispersion. All zeros are the defaults. */
typedef struct {
    uint32_t downsample; /* Spectra averaged into one; 0 means 1. */
    bool no_mask;        /* Look for no interference. */
    /* Frequencies to leave out whatever they hold: LOW:HIGH[,LOW:HIGH...] in MHz, or NULL. */
    const char *ignored_mhz;
} CleanOptions;

/* Used like READER_LONG_OPTIONS in telescope/reader_options.h. */
enum { CLEAN_FLAG_DOWNSAMPLE = 0x4300, CLEAN_FLAG_NO_MASK, CLEAN_FLAG_IGNORE_MHZ };

// clang-format off
#define CLEAN_LONG_OPTIONS                                                                         \
    {"downsample", required_argument, NULL, CLEAN_FLAG_DOWNSAMPLE},                                \
    {"no-mask", no_argument, NULL, CLEAN_FLAG_NO_MASK},                                            \
    {"ignore-mhz", required_argument, NULL, CLEAN_FLAG_IGNORE_MHZ}
// clang-format on

bool is_clean_flag(int code);
/* Keeps `value`, which must outlive the options. */
Status clean_flag_parse(CleanOptions *options, int code, const char *value, Error *err);

extern const char clean_flags_help[];

/* Whether the text has the form of ignored_mhz. */
bool frequency_ranges_are_valid(const char *text);
bool frequency_is_ignored(const CleanOptions *options, double frequency_mhz);

#endif
