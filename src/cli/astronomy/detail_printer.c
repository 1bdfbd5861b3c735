#include "cli/astronomy/detail_printer.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LABEL_WIDTH = 26, REPLACEMENT = 0xFFFD, LAST_CHARACTER = 0x10FFFF };

Status printer_start(DetailPrinter *printer, bool json, Error *err)
{
    *printer = (DetailPrinter){.json = json, .decoder = iconv_open("WCHAR_T", "UTF-8")};
    if ((intptr_t)printer->decoder == -1)
        return fail(err, STATUS_OTHER, "the system cannot decode UTF-8");
    if (json)
        putchar('[');
    return STATUS_OK;
}

void printer_finish(DetailPrinter *printer)
{
    if (printer->json)
        puts("\n]");
    iconv_close(printer->decoder);
}

/* Moves *text past one character, or past one byte that starts none. */
static uint32_t next_character(const DetailPrinter *printer, const char **text)
{
    wchar_t character = 0;
    char *in = (char *)*text, *out = (char *)&character;
    size_t in_left = strnlen(in, 4), out_left = sizeof character;
    iconv(printer->decoder, &in, &in_left, &out, &out_left);
    const bool is_valid = out_left == 0 && character <= LAST_CHARACTER;
    *text = is_valid ? in : *text + 1;
    return is_valid ? (uint32_t)character : REPLACEMENT;
}

/* The later ranges break lines or turn the direction of writing. */
static bool is_unprintable(uint32_t c)
{
    return c == REPLACEMENT || c < 0x20 || (c >= 0x7F && c < 0xA0) ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

void printer_make_harmless(const DetailPrinter *printer, char *text)
{
    for (const char *next = text; *next; text += next - text) {
        if (is_unprintable(next_character(printer, &next)))
            memset(text, '?', (size_t)(next - text));
    }
}

static void print_json_character(uint32_t c)
{
    if (c == '"' || c == '\\')
        printf("\\%c", (char)c);
    else if (c >= ' ' && c <= '~')
        putchar((int)c);
    else if (c <= 0xFFFF)
        printf("\\u%04x", c);
    else
        printf("\\u%04x\\u%04x", 0xD800 + ((c - 0x10000) >> 10), 0xDC00 + (c & 0x3FF));
}

static void print_text(const DetailPrinter *printer, const char *text)
{
    const char *quote = printer->json ? "\"" : "";
    fputs(quote, stdout);
    while (*text) {
        const char *start = text;
        const uint32_t character = next_character(printer, &text);
        if (printer->json)
            print_json_character(character);
        else if (is_unprintable(character))
            putchar('?');
        else
            fwrite(start, 1, (size_t)(text - start), stdout);
    }
    fputs(quote, stdout);
}

static void print_number(const DetailPrinter *printer, double number, int digits)
{
    if (isfinite(number))
        printf("%.*g", digits, number);
    else
        fputs(printer->json ? "null" : "unknown", stdout);
}

static void print_name(const DetailPrinter *printer, const char *key, const char *label)
{
    if (printer->json)
        printf(",\n    \"%s\": ", key);
    else
        printf("\n  %-*s", LABEL_WIDTH, label);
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
    static const char *const flag_words[2][2] = {{"no", "yes"}, {"false", "true"}};
    for (const Detail *item = details->items; item < details->items + details->count; item++) {
        print_name(printer, item->key, item->label);
        if (item->kind == DETAIL_TEXT)
            print_text(printer, item->text);
        else if (item->kind == DETAIL_FLAG)
            fputs(flag_words[printer->json][item->number != 0], stdout);
        else
            print_number(printer, item->number, printer->json ? 15 : 12);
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
    if (printer->json)
        fputs(printer->n_table_rows++ > 0 ? ",\n      [" : "\n      [", stdout);
    else
        fputs("\n    ", stdout);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            fputs(printer->json ? ", " : " ", stdout);
        print_number(printer, values[i], digits);
    }
    if (printer->json)
        putchar(']');
}

void printer_finish_table(DetailPrinter *printer)
{
    if (printer->json)
        fputs("\n    ]", stdout);
}
