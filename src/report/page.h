#ifndef PERIASTRON_REPORT_PAGE_H
#define PERIASTRON_REPORT_PAGE_H

#include <stdbool.h>
#include <stdio.h>

/* What the pages of a survey and of a merge have in common. */

/* A browser sorts and lays out this many at once; the tables' files hold all. */
enum { MAX_PAGE_ROWS = 1000 };

/* In the heading of the list. */
#define PAGE_FILTERS                                                                               \
    "<label><input type='checkbox' data-hides='noise'> Hide those within the noise</label>\n"      \
    "<label><input type='checkbox' data-hides='interference'> Hide likely interference</label>"

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Up to the header's title. The name may be a user's text; `style` adds to report.css. */
void page_begin(FILE *stream, const char *name, const char *product, const char *style);
/* `script` adds to report.js. */
void page_end(FILE *stream, const char *script);

typedef struct {
    size_t n_promising, n_flagged;  /* Of the significant sources. */
    double frequency_hz, dm_pc_cm3; /* Of the best, if any is promising. */
    const char *known_label;        /* Likewise; NULL or empty if it is no known pulsar. */
} PageVerdict;

/* Ends the header. */
void page_verdict_write(FILE *stream, const PageVerdict *verdict);

typedef struct {
    const char *title, *meaning; /* Written as they are. */
    bool best_is_highest;
} PageColumn;

/* The head of a table that report.js sorts, at first by its first column. */
void page_titles_write(FILE *stream, const PageColumn *columns, size_t n_columns);
/* One cell of a table, which is empty unless the value is known. */
void page_field_write(FILE *stream, double value, int decimals, bool is_known);

#endif
