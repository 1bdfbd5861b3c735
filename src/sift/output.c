#include "sift/sift.h"

#include "model/eccentric.h"

#include <math.h>
#include <string.h>

static const char *const flag_names[] = {"zero_dm",       "listed_line",    "many_beams",
                                         "inferred_spin", "guessed_trials", "narrow_band",
                                         "brief",         "faint_fold",     "mains"};

unsigned source_flags_parse(const char *text)
{
    unsigned flags = 0;
    for (size_t bit = 0; bit < COUNT_OF(flag_names); bit++)
        flags |= strstr(text, flag_names[bit]) ? 1U << bit : 0;
    return flags;
}

void source_flags_format(char text[SOURCE_FLAGS_BYTES], unsigned flags)
{
    size_t length = 0;
    text[0] = '\0';
    for (size_t bit = 0; bit < COUNT_OF(flag_names); bit++)
        if (flags >> bit & 1)
            length += (size_t)snprintf(text + length, SOURCE_FLAGS_BYTES - length, "%s%s",
                                       length ? " " : "", flag_names[bit]);
}

void table_put_circle(Table *table, const Orbit *orbit)
{
    const Circle circle = circle_of(orbit);
    table_put(table, circle.period_s);
    table_put(table, circle.radius_lt_s);
    table_put(table, circle.phase_rad);
}

void table_put_ellipse(Table *table, const Orbit *orbit)
{
    const Ellipse ellipse = ellipse_of(orbit);
    table_put(table, ellipse.eccentricity);
    table_put(table, ellipse.periastron_rad);
}

void table_put_identity(Table *table, const Source *source, double frequency_hz,
                        const SourceList *list)
{
    table_put(table, source_list_barycentre(list, source->input, frequency_hz));
    table_put_text(table, source->known ? source->known->name : "");
    table_put(table, source->known ? source->known_harmonic : NAN);
}

static const Column source_columns[] = {
    {INTEGERS("rank")},
    {DIGITS("frequency_hz", 10)},
    {DIGITS("dm", 9)},
    {DIGITS("significance", 6)},
    {INTEGERS("harmonics")},
    CIRCLE_COLUMNS(""),
    {TEXTS("flags")},
    {DIGITS("single_trial_significance", 6)},
    {DIGITS("observed_frequency_hz", 10)},
    {DIGITS("dm_low", 9)},
    {DIGITS("dm_high", 9)},
    {INTEGERS("rows")},
    {INTEGERS("results")},
    {INTEGERS("beams")},
    {TEXTS("best_result"), .is_quoted = true},
    IDENTITY_COLUMNS,
    {INTEGERS("dates")},
    ELLIPSE_COLUMNS(""),
};

static void put_source(Table *table, const SourceList *list, size_t index, const SiftInput *inputs)
{
    const Source *source = &list->sources[index];
    char flags[SOURCE_FLAGS_BYTES];
    source_flags_format(flags, source->flags);
    table_put(table, (double)index + 1);
    table_put(table, source->frequency_hz);
    table_put(table, source->dm_pc_cm3);
    table_put(table, source->significance);
    table_put(table, source->n_harmonics);
    table_put_circle(table, &source->orbit);
    table_put_text(table, flags);
    table_put(table, source->single_trial_significance);
    table_put(table, source->observed_frequency_hz);
    table_put(table, source->low_dm_pc_cm3);
    table_put(table, source->high_dm_pc_cm3);
    table_put(table, (double)source->n_rows);
    table_put(table, (double)source->n_results);
    table_put(table, (double)source->n_beams);
    table_put_text(table, inputs[source->input].name);
    table_put_identity(table, source, source->frequency_hz, list);
    table_put(table, (double)MAX(source->n_dates, 1));
    table_put_ellipse(table, &source->orbit);
}

Status source_table_make(Table *table, const SourceList *list, const SiftInput *inputs, Error *err)
{
    TRY(table_make(table, source_columns, COUNT_OF(source_columns), list->count, err));
    for (size_t i = 0; i < list->count; i++)
        put_source(table, list, i, inputs);
    return table_finish(table, err);
}

void source_csv_write_members(FILE *stream, const SourceList *list, const SiftInput *inputs,
                              size_t n_inputs)
{
    fputs("rank,frequency_hz,harmonics,single_trial_significance,row,result\n", stream);
    for (size_t i = 0; i < n_inputs; i++) {
        for (size_t r = 0; r < inputs[i].result.rows.count; r++) {
            const Row *row = &inputs[i].result.rows.rows[r];
            fprintf(stream, "%u,%.10g,%u,%.6g,%zu,", list->source_of_row[i * MAX_ROWS + r] + 1,
                    row->frequency_hz, row->n_harmonics, row->significance, r + 1);
            csv_write_name(stream, inputs[i].name);
            fputc('\n', stream);
        }
    }
}

const char *source_known_label(char text[KNOWN_LABEL_BYTES], const Source *source)
{
    snprintf(text, KNOWN_LABEL_BYTES,
             source->known_harmonic == 1 || !source->known ? "%s" : "%s × %.4g",
             source->known ? source->known->name : "", source->known_harmonic);
    return text;
}

static void write_table_line(FILE *stream, const Source *source, size_t rank)
{
    fprintf(stream, "%4zu %12.6f ", rank, source->frequency_hz);
    if (isnan(source->dm_pc_cm3))
        fprintf(stream, "%8s", "-");
    else
        fprintf(stream, "%8.2f", source->dm_pc_cm3);
    fprintf(stream, " %12.1f %5u", source->significance, source->n_harmonics);
    const Circle circle = circle_of(&source->orbit);
    if (!orbit_moves(&source->orbit))
        fprintf(stream, " %9s %7s %6s", "-", "-", "-");
    else
        fprintf(stream, " %9.1f %7.4f %6.3f", circle.period_s, circle.radius_lt_s,
                circle.phase_rad);
    char flags[SOURCE_FLAGS_BYTES];
    source_flags_format(flags, source->flags);
    fprintf(stream, " %6zu%s%s", source->n_rows, *flags ? "  " : "", flags);
    char name[KNOWN_LABEL_BYTES];
    if (source->known)
        fprintf(stream, "  PSR %s", source_known_label(name, source));
    fputc('\n', stream);
}

void source_table_write(FILE *stream, const SourceList *list, size_t max_shown)
{
    const size_t n_shown = MIN(list->count, max_shown);
    if (n_shown > 0)
        fprintf(stream, "%4s %12s %8s %12s %5s %9s %7s %6s %6s  %s\n", "rank", "spin (Hz)", "DM",
                "significance", "harm.", "orbit (s)", "radius", "phase", "rows", "flags");
    size_t n_rows_hidden = 0, n_significant = 0, n_interference = 0;
    for (size_t i = 0; i < list->count; i++) {
        const Source *source = &list->sources[i];
        if (i < n_shown)
            write_table_line(stream, source, i + 1);
        else
            n_rows_hidden += source->n_rows;
        if (source->significance >= SIGNIFICANT) {
            n_significant++;
            n_interference += (source->flags & SOURCE_INTERFERENCE) != 0;
        }
    }
    if (n_shown < list->count)
        fprintf(stream, "Sources not shown: %zu. Their rows: %zu.\n", list->count - n_shown,
                n_rows_hidden);
    fprintf(stream, "Significant sources (%g or more): %zu. Likely interference among them: %zu.\n",
            SIGNIFICANT, n_significant, n_interference);
}
