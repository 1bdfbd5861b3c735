#ifndef PERIASTRON_CLEAN_CLEAN_OPTIONS_H
#define PERIASTRON_CLEAN_CLEAN_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_DOWNSAMPLE = 4096 };

/* How spectra are prepared for dedispersion. All zeros are the defaults. */
typedef struct {
    uint32_t downsample; /* Spectra averaged into one; 0 means 1. */
    bool no_mask;        /* Look for no interference. */
    bool cleans_as_1_0;  /* Judges each burst and chunk alone, and subtracts no diode. */
    bool mends_series;   /* As mend_series(), if the input is a series. */
    /* Frequencies to leave out whatever they hold: LOW:HIGH[,LOW:HIGH...] in MHz, or NULL. */
    const char *ignored_mhz;
} CleanOptions;

/* Whether the text has the form of ignored_mhz. */
bool frequency_ranges_are_valid(const char *text);
bool frequency_is_ignored(const CleanOptions *options, double frequency_mhz);

#endif
