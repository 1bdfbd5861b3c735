#ifndef PERIASTRON_CLEAN_BANDPASS_H
#define PERIASTRON_CLEAN_BANDPASS_H

#include "clean/records.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Follows each channel's level and noise from one chunk of spectra to the next, and decides which
 * channels of a chunk to mask. */

/* One channel in one chunk. A variance of 0 means that it is dead there. */
typedef struct {
    float mean, variance;
    float correlation; /* Between neighbouring samples. */
} ChannelMoments;

/* Adds up spectra[count][n_channels] without the samples flagged in `skipped`. */
void channel_sums_measure(ChannelSums *measured, const float *spectra, size_t count,
                          size_t n_channels, const bool *skipped);
ChannelMoments channel_moments_of(const ChannelSums *sums, size_t n_measured);

/* What is known of one channel. Starts zeroed, but for `ignored`. */
typedef struct {
    float level, variance;
    uint32_t n_chunks; /* That went into those two; 0 while they are unknown. */
    uint32_t n_wild;   /* The latest chunks in a row that were far from them. */
    bool ignored;
    bool unlike_neighbours;
    bool stood_out; /* From the other channels, in a chunk of this batch. */
} ChannelState;

typedef enum {
    MASK_NOTHING,
    MASK_NARROW, /* Leaves what hits all channels alike, so that bursts can be found in it. */
    MASK_ALL,
} MaskRule;

/* The ways in which a chunk can differ from what its channel has been. */
typedef enum { SIGN_OFFSET, SIGN_NOISE, SIGN_CORRELATION, N_SIGNS } Sign;

typedef struct {
    ChannelState *channels;
    size_t n_channels;
    double chunk_s;
    float leeway[N_SIGNS]; /* What a bright pulsar does to every channel in this batch, or 0. */
    float *scratch;        /* Room for n_channels values, and for as many as a batch has chunks. */
} Bandpass;

/* Call before each batch of chunks, with their moments[n_chunks][n_channels]. Channels that are
 * still unknown start from the batch's medians. */
void bandpass_begin_batch(Bandpass *band, const ChannelMoments *moments, size_t n_chunks,
                          MaskRule rule);

/* After a batch: whether many channels stood out in it. A bright pulsar does that, since its pulses
 * fall into different chunks in different channels. */
bool bandpass_has_many_outliers(const Bandpass *band);

/* After bandpass_begin_batch(): lets the chunks differ by as much as brightenings make them differ
 * in nearly every channel. */
void bandpass_allow_for_pulses(Bandpass *band, const ChannelMoments *moments, size_t n_chunks);

/* Takes in the next chunk, measured over n_measured samples. Returns true if MASK_ALL would have
 * masked more than `rule` did. */
bool bandpass_follow(Bandpass *band, ChannelScale *scales, const ChannelMoments *moments,
                     size_t n_measured, MaskRule rule);

#endif
