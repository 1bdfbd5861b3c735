/* What the host and the kernels of the search in stages share. The host includes this file as C.
 * Phases are whole numbers, with 2^32 to a turn, so that every device rounds them alike. */

enum {
    N_TERMS = 7,    /* Legendre orders 2 to 8. */
    SEED_TERMS = 4, /* Those of them that the first stage tries. */
    TERM_BITS = 12, /* A term counts in turns rms, times 2 to this. */
    MOST_HARMONICS = 16,
    SEED_POINTS = 32, /* Samples of a channel in one segment, */
    LANE_BINS = 16,   /* and the segment's Fourier bins that are taken from them, */
    ROW_HOP_BINS = 8, /* and those between the centres of neighbouring channels. */
    TILE_LANES = 64,
    MOST_POINTS = 2048, /* Samples of a channel in the whole series. */
    MOST_BLOCKS = 32,
    N_TURNS = 256,
    /* A key is a float's bits, with a cell's or an offset's number in place of the last. */
    KEY_NUMBERS = 1024,
};

typedef struct {
    float re, im;
} Phasor;

/* What one unit of each term does at one sample: to the phase, and to the frequency in bins. */
typedef struct {
    unsigned int phases[N_TERMS];
    float rates[N_TERMS];
} TermEffects;

typedef struct {
    int terms[SEED_TERMS];
    float bonus; /* Added to its sums, so that likely orbits pass more easily. */
} SeedTemplate;

/* Some templates, for one tile of lanes in one segment. */
typedef struct {
    unsigned int first_lane, segment, first_template, n_templates;
} SeedJob;

/* The best of a job in one lane. */
typedef struct {
    float score;
    unsigned int place; /* The template's number, times KEY_NUMBERS, plus the cell's. */
} Seed;

/* How the channels that a batch of jobs needs are laid out: by harmonic h, then by the channel's
 * number modulo 2 h, then by sample. Each sample is two rows, of real and imaginary parts, in which
 * neighbouring lanes lie side by side. */
typedef struct {
    unsigned int n_harmonics, n_points;
    unsigned int margin;     /* Lanes before the first, for the templates' drift. */
    unsigned int row_length; /* Lanes, both margins included. */
    float score_scale;       /* Channels are not normalised: this gives noise a mean power of 1. */
} SeedLayout;

/* Those of a lane's harmonics below this one. */
#define LOWER_POWERS(h) (LANE_BINS * (h) * ((h)-1))

/* The pulse phase over a span of the series: a mean frequency and a polynomial. */
typedef struct {
    int bin, bin_fraction; /* In Fourier bins of the whole series, and 65536ths of one. */
    int terms[N_TERMS];
    unsigned int first_point;
    unsigned int first_offset, n_offsets; /* What is to be tried around it next. */
} Survivor;

/* One step of refinement. The channels have n_points samples, and centres n_points / 2 apart. */
typedef struct {
    unsigned int n_points, n_channels, row_length;
    unsigned int n_harmonics, n_blocks, block_points;
    float channels_per_bin, weights[MOST_HARMONICS];
} StepShape;

/* A seal ties a device's answer to the call's serial number, and to the question as it arrived. */
enum { SURVIVOR_WORDS = sizeof(Survivor) / sizeof(int) };
#define SEAL_WITH(seal, word) ((seal)*0x9E3779B1U + (word))
#define JOB_SEAL(job, serial)                                                                      \
    SEAL_WITH(SEAL_WITH(SEAL_WITH(SEAL_WITH(serial, (job).first_lane), (job).segment),             \
                        (job).first_template),                                                     \
              (job).n_templates)
#define SEED_SEAL(score_bits, place, lane) (SEAL_WITH(score_bits, place) * (2U * (lane) + 1U))
