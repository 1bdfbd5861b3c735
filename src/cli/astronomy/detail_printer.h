#ifndef PERIASTRON_CLI_ASTRONOMY_DETAIL_PRINTER_H
#define PERIASTRON_CLI_ASTRONOMY_DETAIL_PRINTER_H

#include "base/status.h"
#include "telescope/details.h"

#include <iconv.h>

/* Prints records to standard output, as aligned text or as a JSON array of objects. Texts may hold
 * any bytes: the JSON is plain ASCII, and a terminal gets no control characters. */
typedef struct {
    bool json;
    iconv_t decoder;
    size_t n_records, n_table_rows;
} DetailPrinter;

/* After a successful start, always finish. */
Status printer_start(DetailPrinter *printer, bool json, Error *err);
void printer_finish(DetailPrinter *printer);

void printer_start_record(DetailPrinter *printer, const char *path);
void printer_text(DetailPrinter *printer, const char *key, const char *label, const char *text);
void printer_details(DetailPrinter *printer, const DetailList *details);
void printer_finish_record(DetailPrinter *printer);

/* Replaces what a terminal must not get by question marks. */
void printer_make_harmless(const DetailPrinter *printer, char *text);

/* Rows of numbers, with `digits` significant digits, within a record. */
void printer_start_table(DetailPrinter *printer, const char *key, const char *label);
void printer_table_row(DetailPrinter *printer, const double *values, size_t count, int digits);
void printer_finish_table(DetailPrinter *printer);

#endif
