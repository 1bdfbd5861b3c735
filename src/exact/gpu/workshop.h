#ifndef PERIASTRON_EXACT_GPU_WORKSHOP_H
#define PERIASTRON_EXACT_GPU_WORKSHOP_H

#include "exact/gpu/device_series.h"

/* The inside of a DeviceSeries, for the files of this folder. */

typedef enum {
    LEVEL_SERIES,
    FFT_PASS,
    PAIR_BINS,
    RUNNING_MEDIANS,
    MEASURE_KNOTS,
    SCALE_BINS,
    FINISH_SERIES,
    NARROW_SERIES,
    SUM_BINS,
    ADD_BLOCKS,
    RESAMPLE_SERIES,
    PICK_BINS,
} ExactKernel;

enum { MAX_SPOT_BINS = 2 * WIDEST_BLOCK };

/* What crosses between host and device, as far as its size is fixed. */
typedef struct {
    GroupReport reports[3][MAX_REPORTS];
    Amplitude spot_before[MAX_SPOT_BINS], spot_after[MAX_SPOT_BINS];
    DeviceTask tasks[MAX_LAUNCH_TASKS];
    Amplitude sums[MAX_LAUNCH_TASKS][SLOTS_PER_TASK];
    uint32_t zero, series_checksum;
} Crossing;

/* The records in the `tables` buffer, one kind after the other. */
typedef struct {
    uint32_t n_pieces[2], n_zaps, n_noise;
    DevicePiece *pieces[2]; /* Of the rough curve and the final one. */
    DeviceZap *zaps;
    Amplitude *noise;
} Tables;

/* Some neighbouring bins that the host scales as well. */
typedef struct {
    uint32_t first_bin, n_bins;
    size_t knot; /* Whose block they are, with the smooth curve. */
    double scratch[3 * MAX_SPOT_BINS];
} Spot;

struct DeviceSeries {
    Kit kit;
    ExactPlan plan;
    cl_kernel kernels[N_EXACT_KERNELS];
    KernelTime times[N_EXACT_KERNELS];
    bool times_kernels, has_failed;
    uint32_t stamp;
    cl_event arrival;

    cl_mem data, spare; /* The two work buffers, which change places. */
    struct {
        cl_mem samples, fft_roots, bin_roots, sines, reports, tables, knots, tasks, sums, checksum;
    } on_device;
    /* In memory that the driver maps. */
    Crossing *crossing;
    DeviceKnot *crossing_knots;
    void *crossing_tables;
    float *crossing_samples;

    /* The series that is being whitened. */
    cl_mem input;
    size_t first_input;
    uint32_t input_checksum, n_whitened;
    double negligible_power;
    Tables tables;
    Spot spot;

    /* The whitened series. */
    double energy;
    uint32_t checksum;

    uint32_t n_tasks;   /* In the crossing. */
    double *downloaded; /* The kit's until it has arrived. */

    GainCurve curves[2];
    Knot knots[]; /* Theirs, and behind those the host's own copy of the tables. */
};

uint64_t workshop_bytes(const ExactPlan *plan);

/* Runs a job, and remembers a failure. */
Status workshop_run(DeviceSeries *series, GuardedJob job, Error *err);
Status workshop_reject(DeviceSeries *series, const char *what, Error *err);

/* For jobs. */
Status workshop_launch(DeviceSeries *series, ExactKernel kernel, size_t n_groups, size_t n_rows,
                       const Argument *arguments, size_t n_arguments, Error *err);

static inline uint32_t groups_of_items(size_t n_items)
{
    return (uint32_t)((n_items + EXACT_GROUP_SIZE - 1) / EXACT_GROUP_SIZE);
}

/* For kernels whose work items stride through an array. */
static inline uint32_t striding_groups(size_t count)
{
    return MIN(groups_of_items(count / 8 + 1), MAX_REPORTS);
}

uint32_t words_checksum(const void *words, size_t n_bytes);

#endif
