#ifndef PERIASTRON_TELESCOPE_SIGPROC_HEADER_H
#define PERIASTRON_TELESCOPE_SIGPROC_HEADER_H

#include "telescope/data_file.h"

enum { TYPE_FILTERBANK = 1, TYPE_SERIES = 2, TYPE_SUBBANDS = 6 };

/* Named after the keywords; whole numbers are doubles too. What is absent is 0, except that nifs is
 * then 1 and telescope_id -1. */
typedef struct {
    size_t n_bytes;
    bool big_endian;
    char source_name[OBSERVATION_TEXT_SIZE], rawdatafile[OBSERVATION_TEXT_SIZE];
    double telescope_id, machine_id, data_type, barycentric, nbits, nchans, nifs, nbeams, ibeam,
        npuls;
    double tstart, tsamp, fch1, foff, refdm, src_raj, src_dej, sign;
    char unknown_keywords[2 * OBSERVATION_TEXT_SIZE]; /* Passed over; with commas between. */
    double *fchannel; /* A table of frequencies, or NULL. Released with free(). */
    size_t n_fchannels, fchannel_capacity;
} SigprocHeader;

bool sigproc_recognise(const char *head, const char *path);

/* Free header->fchannel whether or not this succeeds. */
Status sigproc_header_read(SigprocHeader *header, const InputFile *input, Error *err);

typedef struct {
    uint8_t bytes[1024];
    size_t size;
} SigprocHeaderBytes;

/* For a .tim of float32 that was made from `origin`, which may have channels or not. */
void sigproc_series_header(SigprocHeaderBytes *header, const Observation *origin, double dm);

/* For a .fil with evenly spaced channels, of unsigned integers or, at 32 bits, floats. */
void sigproc_filterbank_header(SigprocHeaderBytes *header, const Observation *observation,
                               unsigned bits);

#endif
