#ifndef PERIASTRON_TELESCOPE_READER_OPTIONS_H
#define PERIASTRON_TELESCOPE_READER_OPTIONS_H

#include "base/status.h"

typedef enum { SIGN_FROM_FILE, SIGN_SIGNED, SIGN_UNSIGNED } SampleSign;
/* The total intensity is the first product of Stokes data, and the sum of the first two of a pair.
 */
typedef enum { POLARISATIONS_FROM_FILE, POLARISATIONS_STOKES, POLARISATIONS_PAIR } Polarisations;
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

/* A stretch of an observation, in seconds from its first sample. A length of 0 is all the rest. */
typedef struct {
    double start_s, length_s;
} TimeSpan;

static inline bool time_span_is_all(TimeSpan span)
{
    return span.start_s == 0 && span.length_s == 0;
}

/* What the user knows better than the files. All zeros are the defaults. */
typedef struct {
    TimeSpan span;
    bool has_beam; /* Without it, a file of two ALFA beams gives its first. */
    uint32_t beam;
    const char *site; /* If not NULL, takes the place of the telescope's name. */
    SampleClock clock;
    bool flip_band;  /* Each file's channels run the other way than its header says. */
    SampleSign sign; /* Of SIGPROC and PSRFITS integers. */
    Polarisations polarisations, polarisations_if_unstated;
    bool has_channel_dm;
    double channel_dm;
    LagWindow lag_window;
    ZapFormat zap_format;  /* For interference_read(). */
    bool header_is_enough; /* Open a header whose samples are missing, only to describe it. */
    bool has_warned;       /* Of missing values, when these inputs were read before. */
    /* Inputs in memory, which must outlive the reader. */
    const struct LentSamples *lent;
    size_t n_lent;
} ReaderOptions;

#endif
