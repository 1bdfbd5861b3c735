#ifndef PERIASTRON_FORMATS_WORKUNIT_H
#define PERIASTRON_FORMATS_WORKUNIT_H

#include "base/caller.h"
#include "model/series.h"

/* A work unit is a dedispersed time series: this header, then the samples, gzipped or not. */

enum { WORKUNIT_TEXT_BYTES = 256 };

/* With these and the bank's limits, every float32 in the resampler stays finite. */
#define MIN_SAMPLE_TIME_S 1e-9
#define MAX_SAMPLE_TIME_S 1e3

/* Laid out as in the file. After a read each text ends with a NUL, but may hold any other byte. */
typedef struct {
    double sample_time_us, duration_s, start_mjd;
    double centre_frequency_mhz, channel_width_mhz;
    double ra_hhmmss, dec_ddmmss;
    double galactic_l_deg, galactic_b_deg, azimuth_deg, zenith_angle_deg;
    double ast_s, lst_s;
    double dm_pc_cm3;
    double scale;                  /* A sample is the stored integer over this. */
    uint32_t file_size, data_size; /* Unused. */
    uint32_t n_samples;
    uint16_t samples_per_record, n_channels, n_ifs, lag_format, sum, level;
    char source_name[WORKUNIT_TEXT_BYTES], original_file[WORKUNIT_TEXT_BYTES];
    char project_id[WORKUNIT_TEXT_BYTES], observers[WORKUNIT_TEXT_BYTES];
} WorkunitHeader;

/* Only the name tells how samples are stored: 8 (signed) for one with ".binary" in it, 4 (unsigned)
 * for ".bin4", in either case of letters, and 0 for a file that is no work unit. */
unsigned workunit_sample_bits(const char *path);

/* Both check the sample count, sample time and scale (STATUS_BAD_VALUE). A name of unknown type is
 * STATUS_UNKNOWN_INPUT, and a missing, short or corrupt file STATUS_FILE. */
Status workunit_read_header(WorkunitHeader *header, const char *path, const Caller *caller,
                            Error *err);
/* On failure *series is zeroed. */
Status workunit_read(WorkunitHeader *header, Series *series, const char *path, const Caller *caller,
                     Error *err);

/* Writes header->n_samples values atomically, in the depth that the name asks for. Each is the
 * integer to store: 0 to 15 at 4 bits (an odd count loses its last), -128 to 127 at 8. */
Status workunit_write(const char *path, const WorkunitHeader *header, const int8_t *values,
                      Error *err);

#endif
