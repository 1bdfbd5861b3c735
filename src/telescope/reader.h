#ifndef PERIASTRON_TELESCOPE_READER_H
#define PERIASTRON_TELESCOPE_READER_H

#include "base/caller.h"
#include "telescope/details.h"
#include "telescope/observation.h"
#include "telescope/reader_options.h"

#include <stddef.h>

/* Reads one observation of any format in docs/input-formats.md, a block at a time, in memory that
 * does not grow with its length. A work unit alone is held whole. One thread at a time may use it.
 */
typedef struct Reader Reader;

/* Goes by content where the format allows it, and otherwise by the extension. A file that cannot be
 * opened is STATUS_FILE; one of no known format gives FORMAT_UNKNOWN and STATUS_OK. */
Status reader_identify(DataFormat *format, const char *path, Error *err);

/* Opens files, in any order, that are pieces in time or bands of one observation. A PRESTO
 * series may be named by its .dat, its .inf or both. `options` may be NULL. Fails with
 * STATUS_UNKNOWN_INPUT for an unknown format, STATUS_FILE for a damaged or unsupported file, and
 * STATUS_BAD_VALUE for files or options that do not fit together. Keeps none of its arguments. */
Status reader_open(Reader **reader, const char *const *paths, size_t n_paths,
                   const ReaderOptions *options, const Caller *caller, Error *err);

/* As ReaderOptions.clock, for a reader that was opened without one and has read nothing yet. */
Status reader_set_clock(Reader *reader, SampleClock clock, Error *err);

/* From now on, what an .inf declares to be padding is replaced as missing values are. */
void reader_replace_padding(Reader *reader);

/* Valid until the reader is closed. */
const Observation *reader_observation(const Reader *reader);

/* What else the first file's header says, to show to people. */
const DetailList *reader_details(const Reader *reader);

/* Always true, unless the reader was opened with header_is_enough. */
bool reader_has_data(const Reader *reader);

/* Fills spectra[count][n_channels] with total intensity, from sample `first` on; the range must lie
 * within the observation. Any order of calls gives the same values, so there is nothing to rewind.
 * All values are finite: missing and spoilt ones become their channel's local mean, with a warning.
 * Threads pay off from about a million values a call. */
Status reader_read(Reader *reader, uint64_t first, size_t count, float *spectra, Error *err);

/* The same for a look ahead, which leaves the checksums where they are. */
Status reader_peek(Reader *reader, uint64_t first, size_t count, float *spectra, Error *err);

/* Whether the files hold those values just so, each as an unsigned byte. They can then be read with
 * no work at all. */
bool reader_has_bytes(const Reader *reader);
Status reader_read_bytes(Reader *reader, uint64_t first, size_t count, uint8_t *spectra,
                         Error *err);

/* From now on, reads take the files' checksums on their way. */
void reader_begin_digest(Reader *reader);
/* The sum of each file's digest_bytes(), or that of a chosen span's. Reads whatever no read has
 * passed yet. */
Status reader_finish_digest(uint64_t *digest, Reader *reader, Error *err);

/* Accepts NULL. */
void reader_close(Reader *reader);

#endif
