#ifndef PERIASTRON_SIFT_SIFT_H
#define PERIASTRON_SIFT_SIFT_H

#include "formats/result_file.h"
#include "model/series.h"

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
    SOURCE_ZERO_DM = 1 << 0,     /* Strongest at DM 0. */
    SOURCE_LISTED_LINE = 1 << 1, /* At a frequency on the list of interference. */
    SOURCE_MANY_BEAMS = 1 << 2,  /* Seen in more places on the sky than one pulsar can be. */
    SOURCE_INTERFERENCE = SOURCE_ZERO_DM | SOURCE_LISTED_LINE | SOURCE_MANY_BEAMS,
    SOURCE_INFERRED_SPIN = 1 << 3, /* No row is at frequency_hz; its relatives imply it. */
    SOURCE_GUESSED_SCOPE = 1 << 4, /* Its significance rests on a guess at what was searched. */
} SourceFlag;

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
} Source;

typedef struct {
    /* Significant sources that are not likely interference, then the rest; each part best first. */
    Source *sources;
    size_t count;
    size_t n_rows; /* Of all inputs. Each belongs to exactly one source. */
    /* Row r of input i belongs to sources[source_of_row[i * MAX_ROWS + r]]. */
    uint32_t *source_of_row;
    size_t n_beams;
    double n_sums; /* Harmonic sums that were tried, in all the results together. */
} SourceList;

/* `lines` lists known interference, and may be NULL. The inputs' order changes nothing. */
Status sift(SourceList *list, const SiftInput *inputs, size_t n_inputs, const ZapList *lines,
            Error *err);

/* Accepts a zeroed list. */
void source_list_free(SourceList *list);

enum { SOURCE_FLAGS_BYTES = 64 };

/* The flags' names with blanks between, such as "zero_dm listed_line"; "" for none. */
void source_flags_format(char text[SOURCE_FLAGS_BYTES], unsigned flags);

/* A CSV file with a line for each source. */
void source_csv_write(FILE *stream, const SourceList *list, const SiftInput *inputs);

/* A CSV file with a line for each row of each input, which gives the rank of its source. */
void source_csv_write_members(FILE *stream, const SourceList *list, const SiftInput *inputs,
                              size_t n_inputs);

/* A table for people: the first max_shown sources, and a line that accounts for the rest. */
void source_table_write(FILE *stream, const SourceList *list, size_t max_shown);

#endif
