#ifndef PERIASTRON_TELESCOPE_READER_OPTIONS_H
#define PERIASTRON_TELESCOPE_READER_OPTIONS_H

#include "base/status.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { SIGN_FROM_FILE, SIGN_SIGNED, SIGN_UNSIGNED } SampleSign;
typedef enum { LAG_WINDOW_NONE, LAG_WINDOW_HANN, LAG_WINDOW_HAMMING } LagWindow;
typedef enum {
    ZAP_BY_EXTENSION,
    ZAP_RANGES,  /* .zap: low high */
    ZAP_ZAPLIST, /* PRESTO: [B] frequency width */
    ZAP_BIRDS,   /* PRESTO: frequency width [harmonics [grow [barycentric]]] */
    ZAP_PEASOUP, /* frequency half-width */
} ZapFormat;

/* What the user knows better than the files. All zeros are the defaults. */
typedef struct {
    bool has_beam; /* Without it, a file of two ALFA beams gives its first. */
    uint32_t beam;
    bool flip_band;  /* Each file's channels run the other way than its header says. */
    SampleSign sign; /* Of 8-bit SIGPROC and PSRFITS samples. */
    LagWindow lag_window;
    ZapFormat zap_format;  /* For interference_read(). */
    bool header_is_enough; /* Open a header whose samples are missing, only to describe it. */
} ReaderOptions;

/* So that every command takes these flags alike: put READER_LONG_OPTIONS in getopt_long's table,
 * pass each code for which is_reader_flag() holds to reader_flag_parse(), and print
 * reader_flags_help. Commands that read interference lists add ZAP_FORMAT_LONG_OPTION and
 * zap_format_help. */
enum {
    READER_FLAG_BEAM = 0x5200,
    READER_FLAG_FLIP_BAND,
    READER_FLAG_SAMPLE_SIGN,
    READER_FLAG_LAG_WINDOW,
    READER_FLAG_ZAP_FORMAT,
};

// clang-format off
#define READER_LONG_OPTIONS                                                                        \
    {"beam", required_argument, NULL, READER_FLAG_BEAM},                                           \
    {"flip-band", no_argument, NULL, READER_FLAG_FLIP_BAND},                                       \
    {"sample-sign", required_argument, NULL, READER_FLAG_SAMPLE_SIGN},                                 \
    {"lag-window", required_argument, NULL, READER_FLAG_LAG_WINDOW}
#define ZAP_FORMAT_LONG_OPTION {"zap-format", required_argument, NULL, READER_FLAG_ZAP_FORMAT}
// clang-format on

bool is_reader_flag(int code);
Status reader_flag_parse(ReaderOptions *options, int code, const char *value, Error *err);

extern const char reader_flags_help[], zap_format_help[];

#endif
