#ifndef PERIASTRON_TELESCOPE_LAYOUT_H
#define PERIASTRON_TELESCOPE_LAYOUT_H

#include "telescope/data_file.h"

/* Where one file lies in the joined observation. */
typedef struct {
    DataFile *file;
    size_t band; /* From the highest down. */
    uint64_t first_sample;
    /* Counted from the file's highest channel, n_skipped are left out, and the next n_channels go
     * to first_channel and on. */
    uint32_t n_skipped, n_channels, first_channel;
} Tile;

typedef struct {
    Observation facts;
    double *channel_mhz;
    Tile *tiles; /* By band, then by time. */
    size_t n_tiles;
} Layout;

/* Refuses files that are not one observation, naming two of them and the cause. The files must
 * outlive the layout. Free it whether or not this succeeds. */
Status layout_files(Layout *layout, DataFile *files, size_t n_files, Error *err);
void layout_free(Layout *layout);

#endif
