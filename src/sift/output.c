#include "sift/sift.h"

#include "model/eccentric.h"

#include <math.h>
#include <string.h>

void source_flags_format(char text[SOURCE_FLAGS_BYTES], unsigned flags)
{
    static const char *const names[] = {"zero_dm",       "listed_line",    "many_beams",
                                        "inferred_spin", "guessed_trials", "narrow_band",
                                        "brief",         "faint_fold",     "mains"};
    size_t length = 0;
    text[0] = '\0';
    for (size_t bit = 0; bit < COUNT_OF(names); bit++)
        if (flags >> bit & 1)
            length += (size_t)snprintf(text + length, SOURCE_FLAGS_BYTES - length, "%s%s",
                                       length ? " " : "", names[bit]);
}

void csv_write_name(FILE *stream, const char *text)
{
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

void csv_write_number(FILE *stream, double value)
{
    fputc(',', stream);
    if (!isnan(value))
        fprintf(stream, "%.12g", value);
}

void source_csv_write_identity(FILE *stream, const Source *source, double frequency_hz,
                               const SourceList *list)
{
    csv_write_number(stream, source_list_barycentre(list, source->input, frequency_hz));
    fprintf(stream, ",%s", source->known ? source->known->name : "");
    csv_write_number(stream, source->known ? source->known_harmonic : NAN);
}

/* With its comma. An unknown value is an empty field. */
static void write_csv_dm(FILE *stream, double dm_pc_cm3)
{
    if (!isnan(dm_pc_cm3))
        fprintf(stream, "%.9g", dm_pc_cm3);
    fputc(',', stream);
}

static void write_csv_source(FILE *stream, const Source *source, size_t rank)
{
    char flags[SOURCE_FLAGS_BYTES];
    source_flags_format(flags, source->flags);
    fprintf(stream, "%zu,%.10g,", rank, source->frequency_hz);
    write_csv_dm(stream, source->dm_pc_cm3);
    const Circle circle = circle_of(&source->orbit);
    fprintf(stream, "%.6g,%u,%.9g,%.9g,%.9g,%s,%.6g,%.10g,", source->significance,
            source->n_harmonics, circle.period_s, circle.radius_lt_s, circle.phase_rad, flags,
            source->single_trial_significance, source->observed_frequency_hz);
    write_csv_dm(stream, source->low_dm_pc_cm3);
    write_csv_dm(stream, source->high_dm_pc_cm3);
    fprintf(stream, "%zu,%zu,%zu,", source->n_rows, source->n_results, source->n_beams);
}

void source_csv_write(FILE *stream, const SourceList *list, const SiftInput *inputs)
{
    fputs("rank,frequency_hz,dm,significance,harmonics,orbit_period_s,orbit_radius_lt_s,"
          "orbit_phase_rad,flags,single_trial_significance,observed_frequency_hz,dm_low,dm_high,"
          "rows,results,beams,best_result" SOURCE_IDENTITY_TITLES
          ",dates,orbit_eccentricity,orbit_periastron_rad\n",
          stream);
    for (size_t i = 0; i < list->count; i++) {
        write_csv_source(stream, &list->sources[i], i + 1);
        csv_write_name(stream, inputs[list->sources[i].input].name);
        source_csv_write_identity(stream, &list->sources[i], list->sources[i].frequency_hz, list);
        const Ellipse ellipse = ellipse_of(&list->sources[i].orbit);
        fprintf(stream, ",%zu,%.9g,%.9g\n", MAX(list->sources[i].n_dates, 1), ellipse.eccentricity,
                ellipse.periastron_rad);
    }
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
