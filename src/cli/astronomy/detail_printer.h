#ifndef PERIASTRON_CLI_ASTRONOMY_DETAIL_PRINTER_H
#define PERIASTRON_CLI_ASTRONOMY_DETAIL_PRINTER_H

#include "base/status.h"
#include "telescope/details.h"

/* Prints records to standard output, as aligned text or as a JSON array of objects. Texts may hold
 * any bytes: the JSON is plain ASCII, and a terminal gets no control characters. */
typedef struct {
    bool json, lacked_memory;
    size_t n_records, n_table_rows;
} DetailPrinter;

void printer_start(DetailPrinter *printer, bool json);
/* Fails if anything had to be left out. The caller checks standard output for errors. */
Status printer_finish(const DetailPrinter *printer, Error *err);

void printer_start_record(DetailPrinter *printer, const char *path);
void printer_text(DetailPrinter *printer, const char *key, const char *label, const char *text);
void printer_details(DetailPrinter *printer, const DetailList *details);
void printer_finish_record(DetailPrinter *printer);

/* Rows of numbers, with `digits` significant digits, within a record. */
void printer_start_table(DetailPrinter *printer, const char *key, const char *label);
void printer_table_row(DetailPrinter *printer, const double *values, size_t count, int digits);
void printer_finish_table(DetailPrinter *printer);

#endif
