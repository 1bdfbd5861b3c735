#include "cli/boinc/screensaver.h"

#include "base/parse.h"
#include "model/circular.h"

#include <libxml/parser.h>
#include <libxml/xmlwriter.h>
#include <math.h>
#include <string.h>

/* The sum that fills a bar of the spectrum. */
static const double FULL_BAR_SUM = 100;
/* No wild header value can then overflow the document. */
static const double LARGEST_NUMBER = 1e11;

static bool write_number(xmlTextWriter *writer, const char *name, double value)
{
    return xmlTextWriterWriteFormatElement(writer, BAD_CAST name, "%.3f",
                                           fabs(value) < LARGEST_NUMBER ? value : 0) >= 0;
}

static bool write_flag(xmlTextWriter *writer, const char *name, int value)
{
    return xmlTextWriterWriteFormatElement(writer, BAD_CAST name, "%d", value) >= 0;
}

static bool write_size(xmlTextWriter *writer, const char *name, double bytes)
{
    return xmlTextWriterWriteFormatElement(writer, BAD_CAST name, "%.3g", bytes) >= 0;
}

static bool write_spectrum(xmlTextWriter *writer, const float sums[SPECTRUM_SKETCH_PARTS])
{
    char bars[SPECTRUM_SKETCH_PARTS];
    for (size_t i = 0; i < sizeof bars; i++)
        bars[i] = (char)(unsigned char)(255 * fmin(sums[i] / FULL_BAR_SUM, 1));
    return xmlTextWriterStartElement(writer, BAD_CAST "power_spectrum") >= 0 &&
           xmlTextWriterWriteBinHex(writer, bars, 0, sizeof bars) >= 0 &&
           xmlTextWriterEndElement(writer) >= 0;
}

static bool write_document(xmlTextWriter *writer, const ScreensaverState *state)
{
    const Circle circle = circle_of(&state->progress.orbit);
    const ClientStatus *client = &state->client;
    return xmlTextWriterSetIndent(writer, 1) >= 0 &&
           xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL) >= 0 &&
           xmlTextWriterStartElement(writer, BAD_CAST "graphics_info") >= 0 &&
           write_number(writer, "skypos_rac",
                        sexagesimal_unpack(state->facts.ra_hhmmss) * PI / 12) &&
           write_number(writer, "skypos_dec",
                        sexagesimal_unpack(state->facts.dec_ddmmss) * PI / 180) &&
           write_number(writer, "dispersion", state->facts.dm_pc_cm3) &&
           write_number(writer, "orb_radius", circle.radius_lt_s) &&
           write_number(writer, "orb_period", circle.period_s) &&
           write_number(writer, "orb_phase", circle.phase_rad) &&
           write_spectrum(writer, state->progress.spectrum_sketch) &&
           write_number(writer, "fraction_done", state->fraction_done) &&
           write_number(writer, "cpu_time", state->cpu_time_s) &&
           write_number(writer, "update_time", state->unix_time_s) &&
           xmlTextWriterStartElement(writer, BAD_CAST "boinc_status") >= 0 &&
           write_flag(writer, "no_heartbeat", client->no_heartbeat) &&
           write_flag(writer, "suspended", client->suspended) &&
           write_flag(writer, "quit_request", client->quit_request) &&
           write_flag(writer, "reread_init_data_file", client->reread_init_data_file) &&
           write_flag(writer, "abort_request", client->abort_request) &&
           write_size(writer, "working_set_size", client->working_set_size) &&
           write_size(writer, "max_working_set_size", client->max_working_set_size) &&
           xmlTextWriterEndDocument(writer) >= 0;
}

void screensaver_write(char document[SCREENSAVER_BYTES], const ScreensaverState *state)
{
    xmlInitParser();
    xmlBuffer *buffer = xmlBufferCreate();
    xmlTextWriter *writer = buffer ? xmlNewTextWriterMemory(buffer, 0) : NULL;
    const bool is_whole = writer && write_document(writer, state);
    xmlFreeTextWriter(writer);
    if (is_whole && xmlBufferLength(buffer) < SCREENSAVER_BYTES)
        strncpy(document, (const char *)xmlBufferContent(buffer), SCREENSAVER_BYTES - 1);
    xmlBufferFree(buffer);
}
