/* What the host and the kernels that work on a beam share. The host includes this file as C. */

enum {
    BEAM_GROUP_SIZE = 256,
    CHUNK_LENGTH = 1024,   /* Spectra that are judged together. */
    LEVELS_PER_SIGMA = 64, /* Cleaned samples are whole numbers, so that every sum is exact. */
    LARGEST_LEVEL = 32767,
    NORMALISED_TILE = 64, /* Samples, and channels. */
    SUBBAND_TILE = 2048,  /* Samples before downsampling. */
    TRIALS_PER_ITEM = 8,
    MAX_LINE_BANDS = 16, /* Subbands in which periodic interference is looked for. */
    FOLD_BINS = 128,
    MAX_RUN_SAMPLES = SUBBAND_TILE,
};

/* One channel in one chunk: sums about its first sample, which keep their digits however high the
 * level is. */
typedef struct {
    float origin, sum, squares, products; /* The last of neighbouring samples. */
} ChannelSums;

/* Sample x, a share u of the way through its chunk, becomes (x - level - u * rise) * gain.
 * All are 0 for a masked channel. */
typedef struct {
    float level, rise, gain;
} ChannelScale;

/* Samples over which two models' pulse phases grow evenly. A whole turn is 2^32. */
typedef struct {
    int first;           /* Its sample at the top of the band, counted from the part's first. */
    unsigned int length; /* At most MAX_RUN_SAMPLES. */
    unsigned int plane;  /* Of the sums: one for each slice, and one each for before and after. */
    unsigned int phase, step, steady_phase, steady_step;
} FoldRun;

/* Sums modulo 2^32, by which the host checks dedispersion. */
typedef struct {
    unsigned int weighted_levels; /* Each trial's, times its ROW_WEIGHT. */
    unsigned int bits_stored, bits_found;
    unsigned int n_probes_right;
} DedispersionTally;

#define ROW_WEIGHT(row) (2U * (unsigned int)(row) + 1U)
/* A seal's mark starts as the measurement's serial, and takes in each sample that was measured. */
#define MARK_WITH_SAMPLE(mark, t) (33U * (mark) + (unsigned int)(t))
#define SEAL_OF_SUMS(origin, sum, squares, products, mark)                                         \
    (((((origin)*0x9E3779B1U + (sum)) * 0x85EBCA6BU + (squares)) * 0xC2B2AE35U + (products)) +     \
     (mark))
