/* What the host and the kernels share. The host includes this file as C. */

enum {
    GROUP_SIZE = 256,
    SAMPLES_PER_GROUP = 16384, /* In the resampler. */
    ROW_LENGTH = 4096,         /* Of the FFT's second pass. */
    COLUMN_FFTS = 33, /* With twiddles of their own: 32 second stages, and then the first. */
    ROW_GROUP_SIZE = 128,
    BINS_PER_CELL = 4,  /* A cell holds the largest power of its bins. */
    SUMS_PER_BLOCK = 8, /* Neighbouring sums that share one bound. */
    BLOCKS_PER_GROUP = 2048,
    HIT_CAPACITY = 32768,
    HITS_CHECKSUM_PER_GROUP = 7919, /* So that a zeroed tally does not pass for an empty one. */
    WHOLE_SHARE = 1 << 30, /* The spectrum_share of a spectrum with all of the series' energy. */
};

/* One template. The host fills the first part and zeroes the rest. */
typedef struct {
    float radius_lt_s, omega_rad_per_s, phase_rad, first_delay;
    float floors[5];
    unsigned int n_valid;
    unsigned int first_sample; /* Of its series, where the buffer holds two. */

    float mean, energy, energy_with_mean; /* Of the resampled series. */
    /* Each of these lets the host check one stage against the one before. */
    unsigned int spectrum_share;
    unsigned int peak_bits;
    unsigned int cells_written_checksum, cells_read_checksum;
    unsigned int n_groups_screened;
} DeviceItem;

typedef struct {
    unsigned int item, index, level;
    float sum;
} DeviceHit;

/* n_hits counts on past the capacity. */
typedef struct {
    unsigned int n_hits, hits_checksum, guest_checksum, unused;
} DeviceTally;

#define HIT_CHECKSUM(item, index, level, sum_bits)                                                 \
    ((((item)*8U + (level)) * 0x9E3779B1U + (index)) * 0x85EBCA6BU + (sum_bits))
