#ifndef PERIASTRON_FOLD_EPHEMERIS_H
#define PERIASTRON_FOLD_EPHEMERIS_H

#include "fold/fold.h"

#include <stdio.h>

/* A fold's time t passes the barycentre at start + rate * t. */
typedef struct {
    Mjd start;
    double rate;
} BarycentricFrame;

/* Returns SightlineLack bits, and sets the frame only without any. */
unsigned barycentric_frame_make(BarycentricFrame *frame, const Observation *observation);

/* Writes a folded job's model as the .par file that TEMPO, TEMPO2, PINT and PRESTO read: in that
 * frame, or with NULL in the data's own. docs/fold.md says how to use one that is topocentric. */
void ephemeris_write(FILE *stream, const FoldJob *job, const BarycentricFrame *barycentric);

/* "topocentric" or "barycentric". */
const char *time_frame_name(const Observation *observation);

/* The data's start, or the stand-in for data without a date. */
Mjd fold_start(const FoldJob *job);

/* Each returns its first argument. */
enum { MJD_TEXT_BYTES = 48 };
const char *mjd_format(char text[MJD_TEXT_BYTES], Mjd date);
/* A header's text as one word, which can start neither a line nor a comment. */
const char *header_word(char word[OBSERVATION_TEXT_SIZE], const char *text, const char *if_empty);
/* The name in the ephemeris that was followed, or else in the header. */
const char *fold_source_word(char word[OBSERVATION_TEXT_SIZE], const FoldJob *job);

#endif
