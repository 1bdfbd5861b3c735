#ifndef PERIASTRON_TELESCOPE_LAYOUT_H
#define PERIASTRON_TELESCOPE_LAYOUT_H

#include "telescope/data_file.h"

/* Where one file lies in the joined observation. */
typedef struct {
    DataFile *file;
    size_t band;               /* From the highest down. */
    uint64_t first_sample;     /* From the earliest of any file. */
    uint64_t n_missing_before; /* The gap after the piece before it. */
    /* Counted from the file's highest channel, n_skipped are left out, and the next n_channels go
     * to first_channel and on. */
    uint32_t n_skipped, n_channels, first_channel;
} Tile;

typedef struct {
    Observation facts;
    double *channel_mhz;
    Tile *tiles; /* By band, then by time. */
    size_t n_tiles;
    uint64_t first_sample; /* Of the observation, counted as the tiles' are. */
    bool has_gaps;         /* In time. */
} Layout;

/* As near as the pieces of one observation must be. */
bool positions_are_alike(const Observation *a, const Observation *b);

#define LAYOUT_MISMATCH "do not belong together"
/* Refuses files that are not one observation, in those words, naming two of them and the cause. The
 * files must outlive the layout. Free it whether or not this succeeds. */
Status layout_files(Layout *layout, DataFile *files, size_t n_files, Error *err);

/* Narrows the observation to a stretch of it. One that holds no sample is STATUS_BAD_VALUE. */
Status layout_keep_span(Layout *layout, TimeSpan span, Error *err);

void layout_free(Layout *layout);

#endif
