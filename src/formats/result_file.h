#ifndef PERIASTRON_FORMATS_RESULT_FILE_H
#define PERIASTRON_FORMATS_RESULT_FILE_H

#include "model/geometry.h"
#include "model/row.h"

/* What was searched. It follows the revision on a result's fifth line, so that a renamed result
 * loses nothing:
 *   % ERP git id: REVISION; dm=75 duration_s=274.6 padded_duration_s=823.9 start_mjd=57310.4
 *     ra_hhmmss=60305.1 dec_ddmmss=221002.5 bins=329052 templates=6662 site=Arecibo
 * A value that is not finite is written as 0. After a search of an eccentric bank the line ends
 * with ellipses=ECCENTRICITY:PERIASTRON,... which has an entry for each row, and goes into its
 * orbit. */
typedef struct {
    bool present; /* False for the original application's results, and the rest is then 0. */
    double dm_pc_cm3;
    double duration_s, padded_duration_s;
    double start_mjd;
    double ra_hhmmss, dec_ddmmss;
    uint32_t n_bins_searched; /* Spin bins. */
    uint32_t n_templates;
    char site[81]; /* The telescope as one word, or BARYCENTRE_SITE; left out if empty. */
} ResultFacts;

#define BARYCENTRE_SITE "@"
void result_facts_set_site(ResultFacts *facts, const char *telescope, bool is_barycentred);

/* Sets `present`, the durations and the counts. The caller sets the rest. */
void result_facts_describe_search(ResultFacts *facts, const Geometry *geometry, size_t n_templates);

/* Who made a result, for its comment lines. A NULL text is written as "unknown". */
typedef struct {
    int user_id, host_id;
    const char *user_name, *host_cross_project_id;
    const char *program_name, *revision, *boinc_version;
    bool is_expendable; /* As in AtomicFile. */
} ResultOrigin;

typedef struct {
    ResultFacts facts;
    RowList rows;
} Result;

/* Atomic. The date is now. */
Status result_write(const char *path, const Result *result, const ResultOrigin *origin, Error *err);

/* Takes untrusted text. A result that is unfinished, too long, or has a malformed row, a number
 * that is not finite or a count of harmonics that no search gives is STATUS_FILE. */
Status result_read(Result *result, const char *path, Error *err);

/* Makes it what result_read() would give after result_write(). */
Status result_round(Result *result, Error *err);

/* Whether a file has the marks of a result, sound or not. */
bool result_recognise(const char *path);

enum { ROW_TEXT_BYTES = 256 };

/* The same, and also gives each row's line as it stands in the file. */
Status result_read_verbatim(Result *result, char lines[MAX_ROWS][ROW_TEXT_BYTES], const char *path,
                            Error *err);

/* A row as a result holds it, without the newline. Of an eccentric orbit that is the circle. */
void row_format(char text[ROW_TEXT_BYTES], const Row *row);

/* The CRC-32 of the rows' lines, as `grep '^[0-9]' RESULT` prints them. */
uint32_t rows_digest(const RowList *rows);

#endif
