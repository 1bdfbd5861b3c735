#include "telescope/psrfits/fits_table.h"

#include "base/memory.h"

#include <fitsio.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FITS_BLOCK_BYTES = 2880, CARD_BYTES = 80, KEY_BYTES = 10 };

static Status outcome(const FitsTable *table, int code, const char *action, Error *err)
{
    if (code == 0)
        return STATUS_OK;
    char cause[FLEN_STATUS];
    fits_get_errstatus(code, cause);
    fits_clear_errmsg();
    const bool is_cut = code == END_OF_FILE || code == READ_ERROR || code == NO_END;
    return fail(err, code == MEMORY_ALLOCATION ? STATUS_NO_MEMORY : STATUS_FILE,
                "%s: cannot read %s: %s", table->input->path, action,
                is_cut ? "the file is cut" : cause);
}

Status fits_table_open(FitsTable *table, const InputFile *input, Error *err)
{
    *table = (FitsTable){.input = input};
    /* Even this call gives meaning to a blank or a tilde at the start of a name. */
    char *name = format_text(err, "%s%s", strspn(input->path, " ~") ? "./" : "", input->path);
    if (!name)
        return STATUS_NO_MEMORY;
    int code = 0;
    fitsfile *handle = NULL;
    fits_open_diskfile(&handle, name, READONLY, &code);
    free(name);
    table->handle = handle;
    return outcome(table, code, "the FITS header", err);
}

void fits_table_close(FitsTable *table)
{
    int code = 0;
    if (table->handle)
        fits_close_file(table->handle, &code);
    *table = (FitsTable){0};
}

static bool holds_count(const char *card, const char *key)
{
    const char *digits = card + KEY_BYTES + strspn(card + KEY_BYTES, " ");
    digits += *digits == '+';
    const size_t n_digits = strspn(digits, "0123456789");
    const char after = digits[n_digits + strspn(digits + n_digits, " ")];
    return strncmp(card, key, KEY_BYTES) == 0 && n_digits >= 1 && n_digits <= 18 &&
           (after == '/' || after == '\0');
}

/* CFITSIO 4.2 goes on with uninitialised sizes if one of a table's first cards is malformed. */
static Status check_first_cards(const InputFile *input, uint64_t offset, Error *err)
{
    static const char *const keys[] = {"BITPIX  = ", "NAXIS   = ", "NAXIS1  = ", "NAXIS2  = ",
                                       "PCOUNT  = ", "GCOUNT  = ", "TFIELDS = "};
    char card[CARD_BYTES + 1] = "";
    TRY(input_file_read(input, offset, card, CARD_BYTES, err));
    if (strncmp(card, "XTENSION= 'IMAGE   '", 20) == 0)
        return STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        offset += CARD_BYTES;
        TRY(input_file_read(input, offset, card, CARD_BYTES, err));
        if (!holds_count(card, keys[i]))
            return fail(err, STATUS_FILE,
                        "%s: the header is damaged at byte %" PRIu64 ": expected %sa count",
                        input->path, offset, keys[i]);
    }
    return STATUS_OK;
}

static Status move_to_table(FitsTable *table, const char *name, Error *err)
{
    const InputFile *input = table->input;
    for (;;) {
        int code = 0, type = 0;
        LONGLONG header_start = 0, data_start, next_header = 0;
        fits_get_hduaddrll(table->handle, &header_start, &data_start, &next_header, &code);
        if (next_header <= header_start || (uint64_t)next_header + FITS_BLOCK_BYTES > input->size)
            return fail(err, STATUS_FILE, "%s: has no %s table, or is cut before it", input->path,
                        name);
        TRY(check_first_cards(input, (uint64_t)next_header, err));
        fits_movrel_hdu(table->handle, 1, &type, &code);
        TRY(outcome(table, code, "a table's header", err));
        char found[OBSERVATION_TEXT_SIZE];
        fits_key_text(found, table, "EXTNAME");
        if (type == BINARY_TBL && strcmp(found, name) == 0)
            return STATUS_OK;
    }
}

Status fits_table_select(FitsTable *table, const char *name, const Caller *caller, Error *err)
{
    const InputFile *input = table->input;
    TRY(move_to_table(table, name, err));
    int code = 0;
    LONGLONG n_rows = 0, header_start, data_start = 0, data_end;
    fits_get_num_rowsll(table->handle, &n_rows, &code);
    fits_get_hduaddrll(table->handle, &header_start, &data_start, &data_end, &code);
    TRY(outcome(table, code, "the table's header", err));

    /* CFITSIO reads whole blocks only. */
    const double readable_bytes = (double)(input->size - input->size % FITS_BLOCK_BYTES);
    const double row_bytes = fmax(fits_key_number(table, "NAXIS1"), 1);
    const double n_present = floor(fmax(readable_bytes - (double)data_start, 0) / row_bytes);
    table->n_rows = MIN((uint64_t)n_rows, (uint64_t)n_present);
    if (table->n_rows < (uint64_t)n_rows)
        log_line(caller, LOG_WARN,
                 "%s: the file is cut; %" PRIu64 " of its %lld rows are whole, and used",
                 input->path, table->n_rows, n_rows);
    return STATUS_OK;
}

void fits_key_text(char text[OBSERVATION_TEXT_SIZE], FitsTable *table, const char *key)
{
    char value[FLEN_VALUE] = "";
    int code = 0;
    fits_read_key(table->handle, TSTRING, key, value, NULL, &code);
    observation_text_set(text, code == 0 ? value : "", sizeof value);
}

double fits_key_number(FitsTable *table, const char *key)
{
    double value = 0;
    int code = 0;
    fits_read_key(table->handle, TDOUBLE, key, &value, NULL, &code);
    return code == 0 && isfinite(value) ? value : 0;
}

FitsColumn fits_column_find(FitsTable *table, const char *name)
{
    int number = 0, type = 0, code = 0;
    LONGLONG count = 0, width = 0;
    fits_get_colnum(table->handle, CASEINSEN, (char *)name, &number, &code);
    fits_get_coltypell(table->handle, number, &type, &count, &width, &code);
    const bool is_real = type == TFLOAT || type == TDOUBLE;
    if (code != 0 || count < 1 || (uint64_t)count / 8 > table->input->size ||
        !(is_real || type == TBIT || type == TBYTE || type == TSHORT || type == TLONG))
        return (FitsColumn){0};
    if (type == TBIT)
        return (FitsColumn){number, false, 1, ((uint64_t)count + 7) / 8};
    return (FitsColumn){number, is_real, (unsigned)width, (uint64_t)count};
}

static Status read_elements(void *values, int type, FitsTable *table, const FitsColumn *column,
                            uint64_t row, uint64_t first, size_t count, Error *err)
{
    int code = 0, any_null;
    fits_read_col(table->handle, type, column->number, (LONGLONG)row + 1, (LONGLONG)first + 1,
                  (LONGLONG)count, NULL, values, &any_null, &code);
    return outcome(table, code, "a row of the table", err);
}

Status fits_column_doubles(double *values, FitsTable *table, const FitsColumn *column, uint64_t row,
                           size_t count, Error *err)
{
    return read_elements(values, TDOUBLE, table, column, row, 0, count, err);
}

Status fits_column_floats(float *values, FitsTable *table, const FitsColumn *column, uint64_t row,
                          uint64_t first, size_t count, Error *err)
{
    return read_elements(values, TFLOAT, table, column, row, first, count, err);
}

Status fits_column_bytes(void *bytes, FitsTable *table, const FitsColumn *column, uint64_t row,
                         uint64_t first_byte, size_t n_bytes, Error *err)
{
    const unsigned size = column->element_bytes;
    int code = 0;
    fits_set_tscale(table->handle, column->number, 1, 0, &code);
    TRY(outcome(table, code, "a row of the table", err));
    return read_elements(bytes,
                         size == 1   ? TBYTE
                         : size == 2 ? TSHORT
                                     : TFLOAT,
                         table, column, row, first_byte / size, n_bytes / size, err);
}
