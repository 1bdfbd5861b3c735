#ifndef PERIASTRON_SIFT_SIFT_H
#define PERIASTRON_SIFT_SIFT_H

#include "formats/result_file.h"
#include "formats/table.h"
#include "model/series.h"
#include "telescope/earth/barycentre.h"
#include "timing/catalogue.h"

#include <stdio.h>

/* Many results in, one ranked list of distinct sources out. docs/sift.md gives the method. */

/* Pure noise gives a source this significant in about one sift in a hundred, or fewer. */
#define SIGNIFICANT 2.0

/* Below this a DM counts as 0. */
#define ZERO_DM_PC_CM3 1.0

enum { MAX_SIFTED_RESULTS = 1000000 };

typedef struct {
    const char *name; /* Only shown. */
    /* A DM of NAN, and a duration or count of 0, stand for facts that are not known. */
    Result result;
} SiftInput;

typedef enum {
    SOURCE_ZERO_DM = 1 << 0,       /* Strongest at DM 0. */
    SOURCE_LISTED_LINE = 1 << 1,   /* At a frequency on the list of interference. */
    SOURCE_MANY_BEAMS = 1 << 2,    /* Seen in more places on the sky than one pulsar can be. */
    SOURCE_INFERRED_SPIN = 1 << 3, /* No row is at frequency_hz; its relatives imply it. */
    SOURCE_GUESSED_SCOPE = 1 << 4, /* Its significance rests on a guess at what was searched. */
    /* Only a fold shows these. */
    SOURCE_NARROW_BAND = 1 << 5,
    SOURCE_BRIEF = 1 << 6,
    SOURCE_FAINT_FOLD = 1 << 7,
    SOURCE_MAINS = 1 << 8, /* Only a survey of series sets this. */
    SOURCE_INTERFERENCE = SOURCE_ZERO_DM | SOURCE_LISTED_LINE | SOURCE_MANY_BEAMS |
                          SOURCE_NARROW_BAND | SOURCE_BRIEF | SOURCE_FAINT_FOLD | SOURCE_MAINS,
} SourceFlag;

/* How the Earth moved while a result's data were taken. */
typedef struct {
    /* As barycentre_rate(). Without the site it is that of the Earth's centre, and without more, 1.
     */
    double rate;
    unsigned lacks;     /* SightlineLack bits. */
    double n_beam_sums; /* Harmonic sums tried in all results of those data. */
} EarthMotion;

/* A source in one beam, where it stands out from the noise. */
typedef struct {
    size_t source, input;
    double observed_frequency_hz, single_trial_significance;
    double acceleration_m_s2; /* The mean, away from us. */
} Detection;

typedef struct {
    double frequency_hz;          /* The fundamental. */
    double observed_frequency_hz; /* Its mean over the observation, Doppler shift included. */
    double dm_pc_cm3;             /* Where it is strongest; NAN if unknown. */
    /* Minus log10 of how many sources this strong noise would give in all the results together,
     * and at least 0. It never saturates. */
    double significance;
    double single_trial_significance; /* Of its strongest row. Named as its CSV column. */
    uint32_t n_harmonics;
    Template orbit;
    unsigned flags;    /* SourceFlag bits. */
    size_t input, row; /* The row that names it. */
    size_t n_rows, n_results, n_beams;
    double low_dm_pc_cm3, high_dm_pc_cm3;
    const Detection *detections; /* By date. */
    size_t n_detections, n_dates;
    const KnownPulsar *known; /* Or NULL. */
    double known_harmonic;    /* The source's frequency over that pulsar's spin. */
    /* From the search for slow pulsars, or 0. The width is 0 if the other facts are not its own. */
    double slow_snr, slow_width_turns;
} Source;

static inline bool source_has_history(const Source *source)
{
    return source->n_dates > 1 && !(source->flags & SOURCE_INTERFERENCE);
}

typedef struct {
    /* Significant sources that are not likely interference, then the rest; each part best first. */
    Source *sources;
    size_t count;
    size_t n_rows; /* Of all inputs. Each belongs to exactly one source. */
    /* Row r of input i belongs to sources[source_of_row[i * MAX_ROWS + r]]. */
    uint32_t *source_of_row;
    size_t n_beams;
    double n_sums;         /* Harmonic sums that were tried, in all the results together. */
    EarthMotion *motions;  /* One for each input. */
    unsigned lacks;        /* Those of them all. */
    Detection *detections; /* By source, as the sift ranked them. */
    size_t n_detections;
} SourceList;

/* `lines` lists known interference, and may be NULL. The inputs' order changes nothing. */
Status sift(SourceList *list, const SiftInput *inputs, size_t n_inputs, const ZapList *lines,
            Error *err);

/* A frequency of one of the inputs, as the barycentre sees it; NAN if that cannot be known. */
double source_list_barycentre(const SourceList *list, size_t input, double frequency_hz);

/* Accepts a zeroed list. */
void source_list_free(SourceList *list);

enum { SOURCE_FLAGS_BYTES = 96 };

/* The flags' names with blanks between, such as "zero_dm listed_line"; "" for none. */
void source_flags_format(char text[SOURCE_FLAGS_BYTES], unsigned flags);

/* Undoes that, and passes over words that are no flag. */
unsigned source_flags_parse(const char *text);

/* Columns that sift's table and a survey's share, and what fills them. A prefix is a literal. */
// clang-format off
#define CIRCLE_COLUMNS(prefix) \
    {DIGITS(prefix "orbit_period_s", 9)}, {DIGITS(prefix "orbit_radius_lt_s", 9)}, \
    {DIGITS(prefix "orbit_phase_rad", 9)}
#define ELLIPSE_COLUMNS(prefix) \
    {DIGITS(prefix "orbit_eccentricity", 9)}, {DIGITS(prefix "orbit_periastron_rad", 9)}
#define IDENTITY_COLUMNS \
    {DIGITS("barycentric_frequency_hz", 12)}, {TEXTS("known_pulsar")}, \
    {DIGITS("known_harmonic", 12)}
// clang-format on
void table_put_circle(Table *table, const Orbit *orbit);
void table_put_ellipse(Table *table, const Orbit *orbit);
void table_put_identity(Table *table, const Source *source, double frequency_hz,
                        const SourceList *list);

/* A row for each source. The table is to be freed even after a failure. */
Status source_table_make(Table *table, const SourceList *list, const SiftInput *inputs, Error *err);

/* A CSV file with a line for each row of each input, which gives the rank of its source. */
void source_csv_write_members(FILE *stream, const SourceList *list, const SiftInput *inputs,
                              size_t n_inputs);

/* Such as "J1807-0847", "J1807-0847 × 2", or "". Returns `text`. */
enum { KNOWN_LABEL_BYTES = PULSAR_NAME_BYTES + 24 };
const char *source_known_label(char text[KNOWN_LABEL_BYTES], const Source *source);

/* A table for people: the first max_shown sources, and a line that accounts for the rest. */
void source_table_write(FILE *stream, const SourceList *list, size_t max_shown);

#endif
