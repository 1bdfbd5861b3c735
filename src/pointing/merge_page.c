#include "pointing/merge_report.h"
#include "report/markup.h"
#include "report/page.h"
#include "survey/folder.h"

#include <math.h>

extern const char embedded_merge_css[];

enum { MAX_LISTED_BEAMS = 10 };

static const char *kind_of(const MergedSource *source)
{
    return source->best->flags & SOURCE_INTERFERENCE ? "interference"
           : merged_source_is_promising(source)      ? "promising"
                                                     : "noise";
}

static void write_header(FILE *stream, const Merge *merge)
{
    char name[32];
    snprintf(name, sizeof name, "%zu beam%s", merge->n_beams, plural(merge->n_beams));
    page_begin(stream, name, "Periastron", embedded_merge_css);
    fputs("<p><a href='" SURVEY_TABLE "'>" SURVEY_TABLE "</a> · <a href='" MERGE_BEAM_TABLE
          "'>" MERGE_BEAM_TABLE "</a> · <a href='#beams'>each beam's report</a></p>\n",
          stream);
    PageVerdict verdict = {merge->n_promising, .n_flagged = merge->n_flagged};
    if (merge->n_promising > 0) {
        verdict.frequency_hz = merge->sources->best->frequency_hz;
        verdict.dm_pc_cm3 = merge->sources->best->dm_pc_cm3;
    }
    page_verdict_write(stream, &verdict);
}

static void write_gaps(FILE *stream, const Merge *merge)
{
    const size_t n_gaps = merge->n_surveys - merge->n_done;
    fprintf(stream,
            "<section id='gaps'>\n<div class='heading'><h2>%zu beam%s left out</h2></div>\n<dl>\n",
            n_gaps, plural(n_gaps));
    for (size_t i = 0, n_listed = 0; i < merge->n_surveys && n_listed < MAX_PAGE_ROWS; i++) {
        const MergedSurvey *survey = &merge->surveys[i];
        if (survey->state == SURVEY_DONE)
            continue;
        n_listed++;
        fputs("<dt>", stream);
        markup_write_text(stream, survey->name);
        fprintf(stream, "</dt><dd>%s: ", survey_state_name(survey->state));
        markup_write_text(stream, survey->reason);
        fputs("</dd>\n", stream);
    }
    fputs("</dl>\n</section>\n", stream);
}

static void write_text_field(FILE *stream, const char *text)
{
    fputs("<td class='text'>", stream);
    markup_write_text(stream, text);
    fputs("</td>", stream);
}

/* Leads to the candidate in the beam's report, if there is one. */
static void write_beam_field(FILE *stream, const MergedSurvey *survey, const BeamCandidate *seen)
{
    fprintf(stream, "<td class='text'><a href='%s/" SURVEY_PAGE, survey->link);
    if (seen)
        fprintf(stream, "#%s-%u", isnan(seen->fold_snr) ? "row" : "candidate", seen->rank);
    fputs("'>", stream);
    markup_write_text(stream, survey->name);
    fputs("</a></td>", stream);
}

static void write_position(FILE *stream, const MergedSurvey *survey)
{
    const bool is_known = survey->ra_deg != 0 || survey->dec_deg != 0;
    page_field_write(stream, survey->ra_deg, 4, is_known);
    page_field_write(stream, survey->dec_deg, 4, is_known);
}

static void write_titles(FILE *stream)
{
    static const PageColumn columns[] = {
        {"Rank", "Significant sources first, then all others", false},
        {"Frequency (Hz)", "The fundamental", false},
        {"DM (pc/cm³)", "Dispersion measure", false},
        {"Significance", "Minus log10 of how often noise gives this in all the beams", true},
        {"S/N", "Of the folded profile", true},
        {"Beams", "In how many it was seen", true},
        {"Best beam", "Where it is strongest", false},
        {"RA (°)", "Of that beam, J2000", false},
        {"Dec (°)", "Of that beam, J2000", false},
        {"Known pulsar", "From the catalogue", false},
        {"Flags", "Why it may be interference, and other notes", true},
    };
    page_titles_write(stream, columns, COUNT_OF(columns));
}

static size_t count_sections(const Merge *merge)
{
    return MIN(merge->n_promising, MAX_SHOWN_SOURCES);
}

static void write_row(FILE *stream, const Merge *merge, size_t index)
{
    const MergedSource *source = &merge->sources[index];
    const BeamCandidate *best = source->best;
    const size_t rank = index + 1;
    fprintf(stream, "<tr id='row-%zu' class='%s'>", rank, kind_of(source));
    if (index < count_sections(merge))
        fprintf(stream, "<td><a href='#source-%zu'>%zu</a></td>", rank, rank);
    else
        fprintf(stream, "<td>%zu</td>", rank);
    page_field_write(stream, best->frequency_hz, 5, true);
    page_field_write(stream, best->dm_pc_cm3, 2, true);
    page_field_write(stream, source->significance, 1, true);
    page_field_write(stream, best->fold_snr, 1, !isnan(best->fold_snr));
    page_field_write(stream, (double)source->n_beams, 0, true);
    write_beam_field(stream, &merge->surveys[best->survey], best);
    write_position(stream, &merge->surveys[best->survey]);
    char flags[SOURCE_FLAGS_BYTES], known[KNOWN_LABEL_BYTES];
    source_flags_format(flags, best->flags);
    snprintf(known, sizeof known, fabs(best->known_harmonic - 1) > 0 ? "%s × %.4g" : "%s",
             best->known, best->known_harmonic);
    write_text_field(stream, known);
    write_text_field(stream, flags);
    fputs("</tr>\n", stream);
}

static void write_list(FILE *stream, const Merge *merge)
{
    const size_t n_rows = MIN(merge->n_sources, MAX_PAGE_ROWS);
    fputs("<section id='sources'>\n<div class='heading'><h2>Sources</h2>\n" PAGE_FILTERS
          "</div>\n<div class='scroll'><table id='candidates'>\n",
          stream);
    write_titles(stream);
    fputs("<tbody>\n", stream);
    for (size_t i = 0; i < n_rows; i++)
        write_row(stream, merge, i);
    fprintf(stream,
            "</tbody></table></div>\n<p class='note'>%zu of %zu sources. Significance counts all "
            "that was searched in all the beams: noise alone reaches %g in at most one such report "
            "in %g. Click a title to sort, and a beam for its plots.</p>\n</section>\n",
            n_rows, merge->n_sources, SIGNIFICANT, pow(10, SIGNIFICANT));
}

static void write_sightings(FILE *stream, const Merge *merge, const BeamCandidate *seen)
{
    fputs("<table>\n<thead><tr><th class='text'>Beam</th><th>Frequency (Hz)</th><th>DM</th>"
          "<th>Significance there</th><th>S/N</th></tr></thead>\n<tbody>\n",
          stream);
    for (size_t i = 0; seen && i < MAX_LISTED_BEAMS; i++, seen = merge_next(merge, seen)) {
        fputs("<tr>", stream);
        write_beam_field(stream, &merge->surveys[seen->survey], seen);
        page_field_write(stream, seen->frequency_hz, 5, true);
        page_field_write(stream, seen->dm_pc_cm3, 2, true);
        page_field_write(stream, seen->significance, 1, true);
        page_field_write(stream, seen->fold_snr, 1, !isnan(seen->fold_snr));
        fputs("</tr>\n", stream);
    }
    fputs("</tbody></table>\n", stream);
}

static void write_section(FILE *stream, const Merge *merge, size_t index)
{
    const MergedSource *source = &merge->sources[index];
    const BeamCandidate *best = source->best;
    const char *link = merge->surveys[best->survey].link;
    const size_t rank = index + 1, rank_there = best->rank;
    const bool is_folded = !isnan(best->fold_snr);
    fprintf(
        stream,
        "<section id='source-%zu' class='candidate promising'>\n<div class='heading'><h2>Source "
        "%zu</h2> <span>%.4f Hz, DM %.2f, in %zu beam%s</span> <a href='#row-%zu'>Table</a>",
        rank, rank, best->frequency_hz, best->dm_pc_cm3, source->n_beams, plural(source->n_beams),
        rank);
    if (is_folded)
        fprintf(stream, " <a href='%s/" SURVEY_CANDIDATE ".par'>Ephemeris</a>", link, rank_there);
    fputs("</div>\n<div class='columns'>\n", stream);
    sky_figure_write(stream, merge, source);
    write_sightings(stream, merge, best);
    fputs("</div>\n", stream);
    if (is_folded)
        fprintf(stream, "<img loading='lazy' alt='The fold' src='%s/" SURVEY_CANDIDATE ".svg'>\n",
                link, rank_there);
    fputs("</section>\n", stream);
}

/* Those with a source come first, in case not all fit. */
static void write_beams(FILE *stream, const Merge *merge)
{
    fputs("<section id='beams'>\n<div class='heading'><h2>Beams</h2></div>\n<div class='scroll'>"
          "<table>\n<thead><tr><th class='text'>Beam</th><th>RA (°)</th><th>Dec (°)</th>"
          "<th>Start (MJD)</th><th>Length (s)</th><th>Candidates</th><th>Significant sources</th>"
          "<th class='number'>Best rank</th></tr></thead>\n<tbody>\n",
          stream);
    size_t n_rows = 0;
    for (int has_source = 1; has_source >= 0; has_source--) {
        for (size_t i = 0; i < merge->n_surveys && n_rows < (size_t)2 * MAX_PAGE_ROWS; i++) {
            const MergedSurvey *survey = &merge->surveys[i];
            if (survey->state != SURVEY_DONE || (survey->n_promising > 0) != has_source)
                continue;
            n_rows++;
            fputs("<tr>", stream);
            write_beam_field(stream, survey, NULL);
            write_position(stream, survey);
            page_field_write(stream, survey->sky.start_mjd, 5, survey->sky.start_mjd > 0);
            page_field_write(stream, survey->sky.duration_s, 1, true);
            page_field_write(stream, (double)survey->n_candidates, 0, true);
            page_field_write(stream, (double)survey->n_promising, 0, true);
            page_field_write(stream, (double)survey->best_source + 1, 0, has_source);
            fputs("</tr>\n", stream);
        }
    }
    fprintf(stream, "</tbody></table></div>\n<p class='note'>%zu of %zu surveys.</p>\n</section>\n",
            n_rows, merge->n_done);
}

void merge_page_write(FILE *stream, const Merge *merge)
{
    write_header(stream, merge);
    if (merge->n_done < merge->n_surveys)
        write_gaps(stream, merge);
    write_list(stream, merge);
    fputs("<section id='sky'>\n<div class='heading'><h2>Sky</h2></div>\n", stream);
    sky_figure_write(stream, merge, NULL);
    fputs("</section>\n", stream);
    for (size_t i = 0; i < count_sections(merge); i++)
        write_section(stream, merge, i);
    write_beams(stream, merge);
    page_end(stream, "");
}
