#include "report/page.h"

#include "report/markup.h"

#include <math.h>

extern const char embedded_report_css[], embedded_report_js[];

void page_begin(FILE *stream, const char *name, const char *product, const char *style)
{
    fputs("<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
          "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
          "<link rel='icon' href='data:,'>\n<title>",
          stream);
    markup_write_text(stream, name);
    fprintf(stream, " · %s</title>\n<style>\n%s%s</style>\n</head>\n<body>\n<header>\n<h1>",
            product, embedded_report_css, style);
    markup_write_text(stream, name);
    fputs("</h1>\n", stream);
}

void page_end(FILE *stream, const char *script)
{
    fprintf(stream, "<script>\n%s%s</script>\n</body>\n</html>\n", embedded_report_js, script);
}

void page_verdict_write(FILE *stream, const PageVerdict *verdict)
{
    const size_t count = verdict->n_promising;
    fprintf(stream, "<p id='verdict' class='%s'>", count > 0 ? "promising" : "noise");
    if (count > 0)
        fprintf(stream, "<strong>%zu significant source%s.</strong> %s at %.4f Hz and DM %.2f.",
                count, plural(count), count == 1 ? "It is" : "The best is", verdict->frequency_hz,
                verdict->dm_pc_cm3);
    else
        fprintf(stream, "<strong>No significant source%s.</strong>",
                verdict->n_flagged > 0 ? " but for interference" : "");
    if (verdict->known_label && *verdict->known_label)
        fprintf(stream, " That is PSR %s.", verdict->known_label);
    if (verdict->n_flagged > 0)
        fprintf(stream, " Likely interference: %zu.", verdict->n_flagged);
    fputs("</p>\n</header>\n", stream);
}

void page_titles_write(FILE *stream, const PageColumn *columns, size_t n_columns)
{
    fputs("<thead><tr>", stream);
    for (size_t i = 0; i < n_columns; i++)
        fprintf(stream, "<th scope='col' data-first='%s'%s><button title='%s'>%s</button></th>",
                columns[i].best_is_highest ? "descending" : "ascending",
                i == 0 ? " aria-sort='ascending'" : "", columns[i].meaning, columns[i].title);
    fputs("</tr></thead>\n", stream);
}

void page_field_write(FILE *stream, double value, int decimals, bool is_known)
{
    if (is_known)
        fprintf(stream, fabs(value) < 1e7 ? "<td>%.*f</td>" : "<td>%.*e</td>", decimals, value);
    else
        fputs("<td></td>", stream);
}
