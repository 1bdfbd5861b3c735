/* What the host and the kernels in double precision share. The host includes this file as C. */

enum {
    EXACT_GROUP_SIZE = 256,
    FINE_ROOT_COUNT = 2048, /* A root of unity is a fine one times a coarse one. */
    SORTED_POWERS = 2048,   /* By one group of the running median. */
    BINS_PER_TASK = 16,
    PAIRS_PER_BLOCK = 64, /* Of samples, for each work item. */
    SAMPLES_PER_BLOCK = 2 * PAIRS_PER_BLOCK * EXACT_GROUP_SIZE,
    /* A task's sums are pairs: its bins' amplitudes, and then these. */
    SLOT_OF_TOTAL = BINS_PER_TASK, /* The sum of the resampled series. */
    SLOT_OF_CHECKSUMS,             /* Of the task and the sine table; of the sources' offsets. */
    SLOTS_PER_TASK = BINS_PER_TASK + 4,
};

/* What one work group saw. The stamp differs for every launch, so no old report passes for new. */
typedef struct {
    double sums[4];
    unsigned int read_checksum, written_checksum, stamp, unused;
} GroupReport;

typedef struct {
    unsigned int first_bin, n_bins;
    double level; /* Of the noise: the device's answer. */
} DeviceKnot;

/* A GainPiece of model/redness.h. */
typedef struct {
    unsigned int first_bin, middle;
    double gain, slope, exponent;
} DevicePiece;

typedef struct {
    unsigned int first_bin, end_bin, first_noise, unused;
} DeviceZap;

/* Some bins of one template. Its blocks start `shift` samples before the series. */
typedef struct {
    float radius_lt_s, omega_rad_per_s, phase_rad, first_delay;
    unsigned int n_valid, shift, stamp, n_bins;
    unsigned int bins[BINS_PER_TASK];
} DeviceTask;

/* An array's checksum is the sum of these. The factors are odd, so every flipped bit shows. */
#define WORD_CHECKSUM(word, place) (((word) ^ 0x9E3779B1U) * (2U * (place) + 1U))
#define DOUBLE_CHECKSUM(low, high, place) WORD_CHECKSUM((low)*0x85EBCA6BU + (high), place)
#define OFFSET_CHECKSUM(offset) ((offset) * ((offset) * (offset) + 0x9E3779B1U))
