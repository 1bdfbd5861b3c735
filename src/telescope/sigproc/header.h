#ifndef PERIASTRON_TELESCOPE_SIGPROC_HEADER_H
#define PERIASTRON_TELESCOPE_SIGPROC_HEADER_H

#include "telescope/data_file.h"

/* Named after the keywords; whole numbers are doubles too. What is absent is 0, except that nifs is
 * then 1 and telescope_id -1. */
typedef struct {
    size_t n_bytes;
    bool big_endian;
    char source_name[OBSERVATION_TEXT_SIZE], rawdatafile[OBSERVATION_TEXT_SIZE];
    double telescope_id, machine_id, data_type, barycentric, nbits, nchans, nifs, nbeams, ibeam;
    double tstart, tsamp, fch1, foff, refdm, src_raj, src_dej, sign;
    double *fchannel; /* A table of frequencies, or NULL. Released with free(). */
    size_t n_fchannels, fchannel_capacity;
} SigprocHeader;

bool sigproc_header_starts(const char *head);

/* Free header->fchannel whether or not this succeeds. */
Status sigproc_header_read(SigprocHeader *header, const InputFile *input, Error *err);

#endif
