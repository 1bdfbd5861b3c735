#include "cli/astronomy/detail_printer.h"

#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LABEL_WIDTH = 26, DIGITS_FOR_PEOPLE = 12, DIGITS_FOR_SCRIPTS = 15 };

/* Jansson writes each value. The brackets around them are ours, so that no table is held whole.
 * Releases the value, which is NULL if memory ran out. */
static void print_json(DetailPrinter *printer, json_t *value, int digits)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII |
                                       (size_t)JSON_REAL_PRECISION(digits));
    fputs(text ? text : "null", stdout);
    printer->lacked_memory |= !text;
    free(text);
    json_decref(value);
}

/* A count must reach a script as an integer. */
static json_t *json_of_number(double number, int digits)
{
    if (number == trunc(number) && fabs(number) < pow(10, digits))
        return json_integer((json_int_t)number);
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *json_of_text(const char *text)
{
    Error ignored;
    char *valid = text_repair(text, &ignored);
    json_t *value = json_string(valid);
    free(valid);
    return value;
}

static void print_text(DetailPrinter *printer, const char *text)
{
    if (printer->json) {
        print_json(printer, json_of_text(text), 0);
        return;
    }
    for (const char *start = text; *start; start = text) {
        if (character_is_printable(text_take_character(&text)))
            fwrite(start, 1, (size_t)(text - start), stdout);
        else
            putchar('?');
    }
}

static void print_for_people(double number, int digits)
{
    if (isfinite(number))
        printf("%.*g", digits, number);
    else
        fputs("unknown", stdout);
}

static void print_name(const DetailPrinter *printer, const char *key, const char *label)
{
    if (printer->json)
        printf(",\n    \"%s\": ", key);
    else
        printf("\n  %-*s", LABEL_WIDTH, label);
}

void printer_start(DetailPrinter *printer, bool json)
{
    *printer = (DetailPrinter){.json = json};
    if (json)
        putchar('[');
}

Status printer_finish(const DetailPrinter *printer, Error *err)
{
    if (printer->json)
        puts("\n]");
    return printer->lacked_memory ? fail(err, STATUS_NO_MEMORY, "out of memory while writing JSON")
                                  : STATUS_OK;
}

void printer_start_record(DetailPrinter *printer, const char *path)
{
    if (printer->n_records++ > 0)
        putchar(printer->json ? ',' : '\n');
    if (printer->json)
        fputs("\n  {\n    \"file\": ", stdout);
    print_text(printer, path);
}

void printer_text(DetailPrinter *printer, const char *key, const char *label, const char *text)
{
    print_name(printer, key, label);
    print_text(printer, text);
}

void printer_details(DetailPrinter *printer, const DetailList *details)
{
    for (const Detail *item = details->items; item < details->items + details->count; item++) {
        const bool is_flag = item->kind == DETAIL_FLAG;
        print_name(printer, item->key, item->label);
        if (item->kind == DETAIL_TEXT)
            print_text(printer, item->text);
        else if (printer->json)
            print_json(printer,
                       is_flag ? json_boolean(item->number != 0)
                               : json_of_number(item->number, DIGITS_FOR_SCRIPTS),
                       DIGITS_FOR_SCRIPTS);
        else if (is_flag)
            fputs(item->number != 0 ? "yes" : "no", stdout);
        else
            print_for_people(item->number, DIGITS_FOR_PEOPLE);
    }
}

void printer_finish_record(DetailPrinter *printer)
{
    fputs(printer->json ? "\n  }" : "\n", stdout);
}

void printer_start_table(DetailPrinter *printer, const char *key, const char *label)
{
    printf(printer->json ? ",\n    \"%s\": [" : "\n  %s", printer->json ? key : label);
    printer->n_table_rows = 0;
}

void printer_table_row(DetailPrinter *printer, const double *values, size_t count, int digits)
{
    if (printer->json) {
        json_t *row = json_array();
        for (size_t i = 0; i < count; i++)
            printer->lacked_memory |=
                json_array_append_new(row, json_of_number(values[i], digits)) != 0;
        fputs(printer->n_table_rows++ > 0 ? ",\n      " : "\n      ", stdout);
        print_json(printer, row, digits);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? " " : "\n    ", stdout);
        print_for_people(values[i], digits);
    }
}

void printer_finish_table(DetailPrinter *printer)
{
    if (printer->json)
        fputs("\n    ]", stdout);
}
