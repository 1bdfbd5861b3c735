#ifndef PERIASTRON_TELESCOPE_DATA_FILE_H
#define PERIASTRON_TELESCOPE_DATA_FILE_H

#include "base/caller.h"
#include "os/path.h"
#include "telescope/details.h"
#include "telescope/digest.h"
#include "telescope/lent_samples.h"

/* One file of an observation, and what each format provides. Commands use reader.h instead. */

typedef struct FormatOps FormatOps;

/* The polarisation products of SIGPROC and PSRFITS. The format sets the first three. */
typedef struct {
    size_t count;
    Polarisations stated;
    double unsigned_range; /* 256 for bytes that are read as unsigned, and so on; or 0. */
    Polarisations guessed;
    size_t first_added, n_added; /* What a read adds up. */
} Products;

typedef struct {
    const FormatOps *ops;
    const Caller *caller;
    char *path;          /* Of the samples, once the format has opened it. */
    uint64_t size;       /* Of that file. */
    InputFile input;     /* Closed while the file rests. */
    Observation facts;   /* Here the channels are in the file's own order, rising or falling. */
    double *channel_mhz; /* Owns what facts.channel_mhz points to. */
    DetailList details;
    Products products;
    bool has_padding;      /* By its header. */
    bool omits_padding;    /* Reads give NaN for it. */
    bool lacks_data;       /* A header without its samples. */
    bool is_folded;        /* And so refused, though sound. */
    size_t scratch_bytes;  /* What reading one chunk needs. */
    uint64_t bytes_offset; /* Where its samples start if each is just one unsigned byte, or 0. */
    bool is_digested;
    FileDigest digest;
    const LentSamples *lent; /* NULL for a file. */
    uint64_t header_digest;  /* Of facts that `input` does not hold; or 0. */
    void *state;             /* The format's own. */
} DataFile;

/* One read: at most data_file_chunk_samples() spectra, few enough to stay in the cache. */
typedef struct {
    uint64_t first;
    size_t count;
    float *spectra;
    void *scratch;          /* Aligned for any vector. */
    bool has_missing;       /* The format sets it if a value may not be finite. */
    DigestedStretch stored; /* What data_file_read() has read, if the digest lacks it. */
} Chunk;

enum { RECOGNITION_BYTES = 2047, MAX_CHUNK_VALUES = MAX_CHANNELS };

struct FormatOps {
    DataFormat format;
    bool is_known_by_name; /* And not by its content. */
    bool reads_in_parallel;
    /* `head` is the start of the file, filled up with NULs to RECOGNITION_BYTES + 1. */
    bool (*recognise)(const char *head, const char *path);
    /* Finds `input` open. Sets the facts but for format and is_series; they are checked later. */
    Status (*open)(DataFile *file, const ReaderOptions *options, Error *err);
    Status (*read)(DataFile *file, Chunk *chunk, Error *err);
    /* Releases what `state` points to, also after a failed open. May be NULL. */
    void (*close)(void *state);
    /* For a format that holds a descriptor of its own: to give it back, and to take it again. */
    void (*rest)(DataFile *file);
    Status (*wake)(DataFile *file, Error *err);
};

extern const FormatOps wapp_format, sigproc_format, psrfits_format, presto_format, workunit_format,
    lent_format;

/* What a look at a file's start and name shows. */
typedef struct {
    const FormatOps *ops; /* NULL if it is no observation. */
    char head[RECOGNITION_BYTES + 1];
    size_t head_bytes;
} Recognition;

Status data_file_recognise(Recognition *seen, const char *path, Error *err);

/* STATUS_UNKNOWN_INPUT, with the remedy, if it starts as a compressed file does. */
Status recognition_refuse_compressed(const Recognition *seen, const char *path, Error *err);

/* Close the file whether or not this succeeds. */
Status data_file_open(DataFile *file, const char *path, const ReaderOptions *options,
                      const Caller *caller, Error *err);
void data_file_close(DataFile *file);

/* A file that rests holds no descriptor, and must be woken before it is read. */
void data_file_rest(DataFile *file);
Status data_file_wake(DataFile *file, Error *err);

size_t data_file_chunk_samples(const DataFile *file);

/* For the formats. */

/* Refuses the file for a cause, which follows its name. */
#define refuse(file, err, format, ...)                                                             \
    fail(err, STATUS_FILE, "%s: " format, (file)->input.path, __VA_ARGS__)

/* input_file_read() for a chunk's samples. */
Status data_file_read(const DataFile *file, Chunk *chunk, uint64_t offset, void *bytes, size_t size,
                      Error *err);

/* Allocates evenly spaced channels, after checking their count. */
Status data_file_set_channels(DataFile *file, double n_channels, double first_mhz, double step_mhz,
                              Error *err);

/* Sets the sample count from the bytes after the header, with a warning if the last is cut. */
void data_file_count_samples(DataFile *file, uint64_t header_bytes, uint64_t bits_per_sample);

/* Copies up to max_bytes or a NUL, without trailing blanks. */
void observation_text_set(char text[OBSERVATION_TEXT_SIZE], const char *from, size_t max_bytes);

#endif
