#ifndef PERIASTRON_TELESCOPE_PSRFITS_FITS_TABLE_H
#define PERIASTRON_TELESCOPE_PSRFITS_FITS_TABLE_H

#include "base/caller.h"
#include "telescope/data_file.h"

/* The part of CFITSIO that we need, with our errors. Rows and elements count from 0. */
typedef struct {
    const InputFile *input;
    void *handle;
    uint64_t n_rows;
} FitsTable;

typedef struct {
    int number; /* 0 if the table has no such column of numbers. */
    bool is_real;
    unsigned element_bytes;
    uint64_t count; /* In a row. A column of bits counts as bytes. */
} FitsColumn;

/* Starts at the primary header. The file's name is never interpreted. `input` must outlive the
 * table. Close it whether or not this succeeds. */
Status fits_table_open(FitsTable *table, const InputFile *input, Error *err);
void fits_table_close(FitsTable *table);

/* Moves to a binary table. Of a file that is cut, the whole rows are used, with a warning. */
Status fits_table_select(FitsTable *table, const char *name, const Caller *caller, Error *err);

/* From the current header. Empty, or 0, if the key is absent or unset. */
void fits_key_text(char text[OBSERVATION_TEXT_SIZE], FitsTable *table, const char *key);
double fits_key_number(FitsTable *table, const char *key);

FitsColumn fits_column_find(FitsTable *table, const char *name);

Status fits_column_doubles(double *values, FitsTable *table, const FitsColumn *column, uint64_t row,
                           size_t count, Error *err);
Status fits_column_floats(float *values, FitsTable *table, const FitsColumn *column, uint64_t row,
                          uint64_t first, size_t count, Error *err);

/* Whole elements of a column of bytes, 16-bit integers or floats: as stored, but in this machine's
 * byte order. */
Status fits_column_bytes(void *bytes, FitsTable *table, const FitsColumn *column, uint64_t row,
                         uint64_t first_byte, size_t n_bytes, Error *err);

#endif
