#ifndef PERIASTRON_TELESCOPE_READER_OPTIONS_H
#define PERIASTRON_TELESCOPE_READER_OPTIONS_H

#include "base/status.h"

typedef enum { SIGN_FROM_FILE, SIGN_SIGNED, SIGN_UNSIGNED } SampleSign;
typedef enum { LAG_WINDOW_NONE, LAG_WINDOW_HANN, LAG_WINDOW_HAMMING } LagWindow;
typedef enum {
    ZAP_BY_EXTENSION,
    ZAP_RANGES,  /* .zap: low high */
    ZAP_ZAPLIST, /* PRESTO: [B] frequency width */
    ZAP_BIRDS,   /* PRESTO: frequency width [harmonics [grow [barycentric]]] */
    ZAP_PEASOUP, /* frequency half-width */
    N_ZAP_FORMATS,
} ZapFormat;

/* By which clock the samples are evenly spaced. The steady one agrees with the telescope's at the
 * first sample and the last, and keeps the barycentre's pace between. */
typedef enum { CLOCK_AS_RECORDED, CLOCK_STEADY, CLOCK_BARYCENTRIC } SampleClock;

/* What the user knows better than the files. All zeros are the defaults. */
typedef struct {
    bool has_beam; /* Without it, a file of two ALFA beams gives its first. */
    uint32_t beam;
    const char *site; /* If not NULL, takes the place of the telescope's name. */
    SampleClock clock;
    bool flip_band;  /* Each file's channels run the other way than its header says. */
    SampleSign sign; /* Of 8-bit SIGPROC and PSRFITS samples. */
    LagWindow lag_window;
    ZapFormat zap_format;  /* For interference_read(). */
    bool header_is_enough; /* Open a header whose samples are missing, only to describe it. */
} ReaderOptions;

#endif
