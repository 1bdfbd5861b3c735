#include "clean/beam.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "clean/beam_fit.h"
#include "clean/cleaner.h"
#include "clean/diode.h"
#include "clean/lines.h"
#include "os/clock.h"
#include "os/machine.h"
#include "telescope/downsample.h"

#include <stdlib.h>

enum { MOST_SHORTAGES = 6 };

struct Beam {
    Reader *reader;
    const Caller *caller;
    BeamOptions options;
    Observation observation;
    Diode diode;
    bool stays_on_host;
    uint64_t device_room_bytes; /* At most. */
    unsigned n_shortages;
    CleanPasses *passes; /* NULL while it has no place. */
    Cleaner *cleaner;    /* Between readings, only if it remembers a whole one. */
    BeamFit fit;
    BeamPlace place;
    bool is_loaded, has_logged_masks, has_findings;
    Findings *findings;
    int64_t total;
    double reading_s;
};

uint64_t beam_host_limit_bytes(uint64_t asked_bytes)
{
    return asked_bytes ? asked_bytes : machine_memory_bytes() / 2;
}

Status beam_open(Beam **beam, Reader *reader, const BeamOptions *options, const Caller *caller,
                 Error *err)
{
    Beam fresh = {reader, caller, *options, .stays_on_host = !options->searcher,
                  .device_room_bytes = UINT64_MAX};
    fresh.options.cleaning.downsample = MAX(options->cleaning.downsample, 1);
    fresh.options.host_limit_bytes = beam_host_limit_bytes(options->host_limit_bytes);
    *beam = NULL;
    TRY(observation_downsample(&fresh.observation, reader_observation(reader),
                               fresh.options.cleaning.downsample, err));
    if (!(fresh.findings = allocate(1, sizeof(Findings), err)) ||
        !(*beam = allocate(1, sizeof fresh, err))) {
        free(fresh.findings);
        return STATUS_NO_MEMORY;
    }
    **beam = fresh;
    const Status status = diode_find(&(*beam)->diode, reader, &options->cleaning, caller, err);
    if (status != STATUS_OK) {
        beam_close(*beam);
        *beam = NULL;
    }
    return status;
}

const Observation *beam_observation(const Beam *beam)
{
    return &beam->observation;
}

BeamPlace beam_place(const Beam *beam)
{
    return beam->place;
}

uint64_t beam_free_host_bytes(const Beam *beam)
{
    const uint64_t limit = beam->options.host_limit_bytes;
    const uint64_t taken = beam->options.overhead_bytes + beam->fit.host_bytes;
    return limit - MIN(taken, limit);
}

double beam_reading_s(const Beam *beam)
{
    return beam->reading_s;
}

const Findings *beam_findings(const Beam *beam)
{
    return beam->has_findings ? beam->findings : NULL;
}

static void close_cleaner(Beam *beam)
{
    cleaner_close(beam->cleaner);
    beam->cleaner = NULL;
}

static void give_up_place(Beam *beam)
{
    close_cleaner(beam);
    if (beam->passes)
        beam->passes->close(beam->passes);
    beam->passes = NULL;
    beam->is_loaded = beam->has_findings = false;
}

static Status find_place(Beam *beam, Error *err)
{
    const BeamOptions *options = &beam->options;
    Session *session = beam->place.session;
    const bool has_bytes = options->cleaning.downsample == 1 && beam->diode.n_channels == 0 &&
                           reader_has_bytes(beam->reader);
    uint64_t room = options->host_limit_bytes;
    if (session)
        room = MIN(MIN(session_free_bytes(session), beam->device_room_bytes),
                   (uint64_t)(BEAM_DEVICE_SHARE * (double)session->device->memory_bytes));
    TRY(beam_fit(&beam->fit, &beam->observation, options, has_bytes,
                 session ? session->device : NULL, room, err));
    const BeamFit *fit = &beam->fit;
    beam->place = beam_fit_place(fit, &beam->observation, session);
    return session ? gpu_passes_open(&beam->passes, &fit->shape, session, err)
                   : cpu_passes_open(&beam->passes, &fit->shape, beam->caller, err);
}

/* STATUS_OK if there is another place to try after the device failed as `cause` and err say. */
static Status step_down(Beam *beam, Status cause, Error *err)
{
    Session *session = beam->place.session;
    const char *name = session->device->name;
    const bool had_place = beam->passes != NULL;
    give_up_place(beam);
    /* The search has dealt with a failure of its own, and that has cost the beam its memory. */
    if (cause == STATUS_REMAKE)
        return STATUS_OK;
    beam->stays_on_host =
        cause != STATUS_DEVICE_MEMORY || !had_place || ++beam->n_shortages == MOST_SHORTAGES;
    if (cause != STATUS_DEVICE_MEMORY)
        return searcher_leave_device(beam->options.searcher, cause, err);
    session->is_suspect |= had_place;
    beam->device_room_bytes =
        (beam->place.bytes + beam->options.reserved.on_device + beam->place.spare_bytes) / 2;
    const bool is_excused = beam->options.may_start_on_host && !had_place && beam->n_shortages == 0;
    if (beam->stays_on_host && beam->options.no_fallback && !is_excused)
        return fail(err, cause, "%s: %s; --no-fallback forbids moving to the CPU", name, err->text);
    log_line(beam->caller, LOG_WARN, "%s: %s; %s", name, err->text,
             beam->stays_on_host ? "the CPU takes over the channels" : "going on in less memory");
    return STATUS_OK;
}

Status beam_attempt(Beam *beam, Status (*work)(void *context, Error *err), void *context,
                    Error *err)
{
    for (;;) {
        if (beam->passes && beam->place.session && kit_is_lost(beam->passes->window.kit))
            give_up_place(beam);
        Status status = STATUS_OK;
        if (!beam->passes) {
            beam->place.session = NULL;
            if (!beam->stays_on_host)
                TRY(searcher_device(&beam->place.session, beam->options.searcher, err));
            status = find_place(beam, err);
        }
        if (status == STATUS_OK)
            status = work(context, err);
        const bool device_failed = status == STATUS_DEVICE || status == STATUS_DEVICE_MEMORY ||
                                   status == STATUS_WRONG_ANSWER || status == STATUS_REMAKE;
        if (!beam->place.session || !device_failed)
            return status;
        TRY(step_down(beam, status, err));
    }
}

/* One reading of the files. */
typedef struct {
    Beam *beam;
    const char *stage;
    const Caller *reporter;
    size_t batch, column; /* The next to clean, and its place. */
    size_t n_batches_read;
    bool is_from_store; /* The device has kept the spectra. */
    BandSpectra bands;  /* Zeroed if no lines are looked for. */
    uint32_t bands_total;
} Reading;

static size_t length_of_batch(const Beam *beam, size_t batch)
{
    const uint64_t length = beam->fit.shape.batch_length, n_samples = beam->observation.n_samples;
    return (size_t)(MIN((batch + 1) * length, n_samples) - MIN(batch * length, n_samples));
}

static void *spectra_of_batch(const CleanPasses *passes, size_t batch)
{
    return passes->spectra[passes->spectra[1] ? batch % 2 : 0];
}

static Status read_batch(Reading *reading, Error *err)
{
    const Beam *beam = reading->beam;
    const size_t batch = reading->n_batches_read++, count = length_of_batch(beam, batch);
    const uint64_t first = (uint64_t)batch * beam->fit.shape.batch_length;
    void *spectra = spectra_of_batch(beam->passes, batch);
    if (count == 0)
        return STATUS_OK;
    if (beam->passes->takes_bytes)
        return reader_read_bytes(beam->reader, first, count, spectra, err);
    const uint32_t factor = beam->options.cleaning.downsample;
    TRY(read_downsampled(beam->reader, factor, first, count, spectra, err));
    diode_subtract(&beam->diode, spectra, count, factor);
    return STATUS_OK;
}

static Status clean_or_read_ahead(void *context, size_t task, unsigned worker, Error *err)
{
    (void)worker;
    Reading *reading = context;
    CleanPasses *passes = reading->beam->passes;
    if (task == 1)
        return read_batch(reading, err);
    return cleaner_next(reading->beam->cleaner, passes, spectra_of_batch(passes, reading->batch),
                        length_of_batch(reading->beam, reading->batch), reading->column, err);
}

static Status clean_next(Reading *reading, size_t count, Error *err)
{
    Beam *beam = reading->beam;
    if (reading->is_from_store)
        return cleaner_next(beam->cleaner, beam->passes, NULL, count, reading->column, err);
    if (reading->n_batches_read == reading->batch)
        TRY(read_batch(reading, err));
    return parallel_try(beam->caller, beam->passes->spectra[1] ? 2 : 1, clean_or_read_ahead,
                        reading, err);
}

/* From `column` up to the reading's. */
static Status sum_bands(Reading *reading, size_t column, Error *err)
{
    const Beam *beam = reading->beam;
    BandSpectra *bands = &reading->bands;
    for (BandColumns piece = {column, 0, bands->factor};
         bands->n_bands > 0 && piece.column < reading->column; piece.column += piece.count) {
        piece.count = MIN(reading->column - piece.column, (size_t)MAX_BAND_SUMS * piece.factor);
        TRY(beam->passes->sum_bands(beam->passes, piece, err));
        const int32_t *sums = beam->passes->band_sums;
        uint32_t total = 0;
        for (size_t i = 0, count = bands->n_bands * band_sum_count(piece); i < count; i++)
            total += (uint32_t)sums[i];
        reading->bands_total += total;
        band_spectra_add(bands, sums, band_sum_count(piece), beam->caller);
    }
    return STATUS_OK;
}

/* From reading->column on, with zeros after the observation's end. */
static Status fill_window(Reading *reading, Error *err)
{
    Beam *beam = reading->beam;
    CleanPasses *passes = beam->passes;
    const size_t width = passes->window.width, batch_length = beam->fit.shape.batch_length;
    const size_t first_column = reading->column;
    for (size_t count;
         reading->column < width && (count = length_of_batch(beam, reading->batch)) > 0;
         reading->batch++, reading->column += count) {
        const double n_done = (double)reading->batch * (double)batch_length;
        if (reading->reporter)
            TRY(report_progress(reading->reporter, reading->stage,
                                n_done / (double)beam->observation.n_samples, err));
        TRY(clean_next(reading, count, err));
    }
    TRY(sum_bands(reading, first_column, err));
    TRY(passes->clear(passes, reading->column, width - reading->column, NULL, err));
    reading->column = width;
    beam->total = cleaner_total(beam->cleaner);
    return STATUS_OK;
}

static size_t window_of(const Beam *beam, uint64_t first)
{
    return beam->place.is_whole ? (size_t)(first / beam->place.longest_part) : 0;
}

static Status visit_part(const Beam *beam, uint64_t first, PartVisitor *visit, void *context,
                         Error *err)
{
    const uint64_t n_left = beam->observation.n_samples - first;
    const size_t longest = beam->place.longest_part;
    Part part = {beam->passes->window,         beam->options.lead, first,
                 (size_t)MIN(n_left, longest), n_left <= longest,  beam->total};
    part.window.buffer = beam->passes->buffers[window_of(beam, first)];
    return visit ? visit(context, &part, err) : STATUS_OK;
}

static Status read_parts(Reading *reading, PartVisitor *visit, void *context, Error *err)
{
    Beam *beam = reading->beam;
    CleanPasses *passes = beam->passes;
    const size_t longest = beam->place.longest_part;
    passes->window.buffer = passes->buffers[0];
    TRY(passes->clear(passes, 0, reading->column, NULL, err));
    for (uint64_t first = 0; first < beam->observation.n_samples; first += longest) {
        const double started_s = clock_monotonic_s();
        if (first > 0) {
            reading->column -= longest;
            TRY(passes->slide(passes, window_of(beam, first), longest, reading->column, err));
        }
        TRY(fill_window(reading, err));
        beam->reading_s += clock_monotonic_s() - started_s;
        TRY(visit_part(beam, first, visit, context, err));
    }
    return STATUS_OK;
}

static void log_findings(const Beam *beam)
{
    const Lines *lines = &beam->findings->lines;
    cleaner_log_masked(beam->cleaner, beam->caller);
    if (lines->ranges.count > 0 && !beam->options.keeps_lines_quiet)
        log_line(
            beam->caller, LOG_INFO,
            "zapping %.3g Hz of periodic interference: %zu undispersed and %zu narrow-band lines",
            lines->width_hz, lines->ranges.count - lines->n_narrow, lines->n_narrow);
}

static Status read_and_find(Reading *reading, PartVisitor *visit, void *context, Error *err)
{
    Beam *beam = reading->beam;
    Findings *findings = beam->findings;
    if (beam->options.finds_lines)
        TRY(band_spectra_init(&reading->bands, &beam->observation, err));
    TRY(read_parts(reading, visit, context, err));
    findings->mask = *cleaner_mask(beam->cleaner);
    if (beam->options.finds_lines) {
        if (reading->bands_total != (uint32_t)beam->total)
            return wrong_numbers(err, "the subbands do not hold all of the channels");
        const double started_s = clock_monotonic_s();
        band_spectra_finish(&reading->bands, beam->caller);
        lines_free(&findings->lines);
        TRY(lines_find(&findings->lines, &reading->bands, beam->caller, err));
        beam->reading_s += clock_monotonic_s() - started_s;
    }
    if (!beam->has_logged_masks)
        log_findings(beam);
    beam->has_logged_masks = beam->has_findings = true;
    return STATUS_OK;
}

static Status read_files(Beam *beam, PartVisitor *visit, void *context, const char *stage,
                         const Caller *reporter, Error *err)
{
    Reading reading = {beam, stage, reporter, .column = beam->options.lead,
                       .is_from_store = beam->cleaner && beam->place.is_read_once};
    if (beam->cleaner)
        cleaner_rewind(beam->cleaner);
    else
        TRY(cleaner_open(&beam->cleaner, &beam->observation, &beam->options.cleaning,
                         beam->fit.remembers, err));
    const Status status =
        (beam->has_findings ? read_parts : read_and_find)(&reading, visit, context, err);
    band_spectra_free(&reading.bands);
    if (status != STATUS_OK || !beam->fit.remembers)
        close_cleaner(beam);
    return status;
}

Status beam_sweep(Beam *beam, PartVisitor *visit, void *context, const char *stage,
                  const Caller *reporter, Error *err)
{
    if (beam->place.session && kit_is_lost(beam->passes->window.kit))
        return fail(err, STATUS_REMAKE, "the device's memory was given up");
    if (!beam->place.is_whole)
        return read_files(beam, visit, context, stage, reporter, err);
    if (!beam->is_loaded)
        TRY(read_files(beam, NULL, NULL, stage, reporter, err));
    beam->is_loaded = true;
    for (uint64_t first = 0; first < beam->observation.n_samples; first += beam->place.longest_part)
        TRY(visit_part(beam, first, visit, context, err));
    return STATUS_OK;
}

void beam_close(Beam *beam)
{
    if (!beam)
        return;
    give_up_place(beam);
    diode_free(&beam->diode);
    lines_free(&beam->findings->lines);
    free(beam->findings);
    free(beam);
}
