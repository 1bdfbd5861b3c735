#include "telescope/layout.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Half the spacing of ALFA's beams; and what two MJDs lose by being held in doubles. */
static const double SAME_POSITION_DEG = 0.04, MJD_ROUNDING_S = 2e-6;

/* Pieces with more time between them than this times their own are separate observations. */
enum { MAX_MISSING_PER_SAMPLE = 10 };

#define mismatch(a, b, err, format, ...)                                                           \
    fail(err, STATUS_BAD_VALUE, "%s and %s " LAYOUT_MISMATCH ": " format, (a)->path, (b)->path,    \
         __VA_ARGS__)

/* The frequency of a channel, counted from the highest. */
static double falling_mhz(const DataFile *file, uint32_t rank)
{
    const uint32_t last = file->facts.n_channels - 1;
    return file->channel_mhz[file->channel_mhz[0] < file->channel_mhz[last] ? last - rank : rank];
}

static double separation_deg(const Observation *a, const Observation *b)
{
    const double east = remainder(a->ra_deg - b->ra_deg, 360) * cos(a->dec_deg * PI / 180);
    return hypot(east, a->dec_deg - b->dec_deg);
}

bool positions_are_alike(const Observation *a, const Observation *b)
{
    return separation_deg(a, b) <= SAME_POSITION_DEG;
}

static Status check_alike(const DataFile *one, const DataFile *other, Error *err)
{
    const Observation *a = &one->facts, *b = &other->facts;
    if (a->format != b->format)
        return mismatch(one, other, err, "their formats are %s and %s", data_format_name(a->format),
                        data_format_name(b->format));
    if (strcmp(a->source, b->source) != 0)
        return mismatch(one, other, err, "their sources are '%s' and '%s'", a->source, b->source);
    if (a->beam != b->beam)
        return mismatch(one, other, err, "their beams are %d and %d", a->beam, b->beam);
    if (!positions_are_alike(a, b))
        return mismatch(one, other, err, "their positions are %.3g degrees apart",
                        separation_deg(a, b));
    if (fabs(a->sample_time_s / b->sample_time_s - 1) > 1e-9)
        return mismatch(one, other, err, "their sample times are %.10g and %.10g s",
                        a->sample_time_s, b->sample_time_s);
    if (a->is_series != b->is_series)
        return mismatch(one, other, err, "they have %u and %u channels", a->n_channels,
                        b->n_channels);
    if (fabs(a->channel_width_mhz - b->channel_width_mhz) * a->n_channels >
        a->channel_width_mhz / 10)
        return mismatch(one, other, err, "their channels' bandwidths are %.10g and %.10g MHz",
                        a->channel_width_mhz, b->channel_width_mhz);
    if (a->dm != b->dm)
        return mismatch(one, other, err, "their DMs are %.10g and %.10g", a->dm, b->dm);
    if (a->barycentred != b->barycentred)
        return mismatch(one, other, err, "%s", "only one is barycentred");
    if (a->is_series && a->channel_mhz[0] != b->channel_mhz[0])
        return mismatch(one, other, err, "they are series of %.10g and %.10g MHz",
                        a->channel_mhz[0], b->channel_mhz[0]);
    return STATUS_OK;
}

static double top_mhz(const Tile *tile)
{
    return falling_mhz(tile->file, 0);
}

static int highest_first(const void *a, const void *b)
{
    return COMPARE(top_mhz(b), top_mhz(a));
}

static int by_band_and_time(const void *one, const void *other)
{
    const Tile *a = one, *b = other;
    const double earlier_s = mjd_seconds_between(a->file->facts.start, b->file->facts.start);
    return a->band != b->band ? COMPARE(a->band, b->band) : COMPARE(0, earlier_s);
}

static void sort_tiles(Layout *layout)
{
    Tile *tiles = layout->tiles;
    qsort(tiles, layout->n_tiles, sizeof *tiles, highest_first);
    for (size_t i = 1; i < layout->n_tiles; i++) {
        const double drop_mhz = top_mhz(&tiles[i - 1]) - top_mhz(&tiles[i]);
        tiles[i].band = tiles[i - 1].band + (drop_mhz > layout->facts.channel_width_mhz / 10);
    }
    qsort(tiles, layout->n_tiles, sizeof *tiles, by_band_and_time);
}

static uint64_t end_sample(const Tile *tile)
{
    return tile->first_sample + tile->file->facts.n_samples;
}

static bool is_no_time(double seconds, const Observation *facts)
{
    return fabs(seconds) <= facts->sample_time_s / 2 + MJD_ROUNDING_S;
}

static uint64_t samples_between(const Observation *earlier, const Observation *later)
{
    const double seconds = mjd_seconds_between(earlier->start, later->start);
    return (uint64_t)fmin(fmax(round(seconds / earlier->sample_time_s), 0), 0x1p62);
}

/* A gap is measured from the band's first piece, so that roundings do not add up. */
static Status append_in_time(Tile *tile, const Tile *first, uint64_t most_missing, Error *err)
{
    const Tile *before = tile - 1;
    const Observation *earlier = &before->file->facts, *facts = &tile->file->facts;
    const double later_s = mjd_seconds_between(earlier->start, facts->start);
    const double gap_s = later_s - observation_duration_s(earlier);
    if (earlier->n_channels != facts->n_channels)
        return mismatch(before->file, tile->file, err, "they have %u and %u channels",
                        earlier->n_channels, facts->n_channels);
    if (fabs(earlier->bandwidth_mhz - facts->bandwidth_mhz) > facts->channel_width_mhz / 10)
        return mismatch(before->file, tile->file, err, "their bandwidths are %.10g and %.10g MHz",
                        earlier->bandwidth_mhz, facts->bandwidth_mhz);
    if (later_s == 0)
        return mismatch(before->file, tile->file, err, "%s",
                        "they cover the same band from the same time");
    tile->first_sample = end_sample(before);
    if (is_no_time(gap_s, earlier))
        return STATUS_OK;
    if (gap_s < 0)
        return mismatch(before->file, tile->file, err, "they overlap by %.6g s", -gap_s);
    const uint64_t due = first->first_sample + samples_between(&first->file->facts, facts);
    tile->n_missing_before = MAX(due, tile->first_sample) - tile->first_sample;
    tile->first_sample += tile->n_missing_before;
    if (tile->n_missing_before > most_missing)
        return mismatch(before->file, tile->file, err,
                        "between them is a gap of %.6g s, and gaps may last at most %d times as "
                        "long as the data",
                        gap_s, MAX_MISSING_PER_SAMPLE);
    return STATUS_OK;
}

static Status join_pieces(Layout *layout, Tile *tiles, size_t count, Error *err)
{
    uint64_t most_missing = 0, n_missing = 0;
    for (size_t i = 0; i < count; i++)
        most_missing += MAX_MISSING_PER_SAMPLE * tiles[i].file->facts.n_samples;
    const Tile *first_late = NULL;
    size_t n_gaps = 0;
    for (Tile *tile = tiles + 1; tile < tiles + count; tile++) {
        TRY(append_in_time(tile, tiles, most_missing - n_missing, err));
        n_missing += tile->n_missing_before;
        if (tile->n_missing_before > 0 && n_gaps++ == 0)
            first_late = tile;
    }
    if (!first_late)
        return STATUS_OK;
    layout->has_gaps = true;
    const double sample_time_s = layout->facts.sample_time_s;
    log_line(tiles->file->caller, LOG_WARN,
             "%s and %s: the gap of %.6g s between them is filled with each channel's mean. Gaps "
             "between files: %zu, of %.6g s in all",
             first_late[-1].file->path, first_late->file->path,
             (double)first_late->n_missing_before * sample_time_s, n_gaps,
             (double)n_missing * sample_time_s);
    return STATUS_OK;
}

/* How many channels two neighbouring bands share. */
static Status measure_overlap(uint32_t *n_shared, const Tile *upper, const Tile *lower, Error *err)
{
    const Observation *facts = &upper->file->facts;
    const double gap_mhz =
        falling_mhz(upper->file, facts->n_channels - 1) - top_mhz(lower) - facts->channel_width_mhz;
    const double shared = round(-gap_mhz / facts->channel_width_mhz);
    if (shared > MIN(facts->n_channels, lower->file->facts.n_channels) / 4.0)
        return mismatch(upper->file, lower->file, err, "their bands overlap by %.6g MHz", -gap_mhz);
    if (shared > 0)
        log_line(upper->file->caller, LOG_WARN,
                 "%s and %s share %.0f channels; each gives the half nearer its centre",
                 upper->file->path, lower->file->path, shared);
    if (shared < 0)
        log_line(upper->file->caller, LOG_WARN,
                 "%s and %s: their bands leave a gap of %.6g MHz; the channels on both sides are "
                 "used",
                 upper->file->path, lower->file->path, gap_mhz);
    *n_shared = (uint32_t)fmax(shared, 0);
    return STATUS_OK;
}

/* Places the band of tiles[0 ... count - 1] below those before it. `next` is the first tile of the
 * band after it, or NULL. */
static Status place_band(Layout *layout, Tile *tiles, size_t count, Tile *next, Error *err)
{
    uint32_t n_shared = 0;
    if (next) {
        TRY(measure_overlap(&n_shared, tiles, next, err));
        next->n_skipped = n_shared - n_shared / 2;
    }
    Observation *facts = &layout->facts;
    const uint32_t n_kept = tiles->file->facts.n_channels - tiles->n_skipped - n_shared / 2;
    if (facts->n_channels + n_kept > MAX_CHANNELS)
        return fail(err, STATUS_BAD_VALUE, "%s: with this band there are more than %d channels",
                    tiles->file->path, MAX_CHANNELS);
    for (size_t i = 0; i < count; i++) {
        tiles[i].n_skipped = tiles->n_skipped;
        tiles[i].n_channels = n_kept;
        tiles[i].first_channel = facts->n_channels;
    }
    for (uint32_t c = 0; c < n_kept; c++)
        layout->channel_mhz[facts->n_channels++] = falling_mhz(tiles->file, tiles->n_skipped + c);
    return STATUS_OK;
}

static void skip_samples(Layout *layout, uint64_t count)
{
    Observation *facts = &layout->facts;
    if (count > 0 && facts->start.day != 0)
        facts->start = mjd_add_seconds(facts->start, (double)count * facts->sample_time_s);
    layout->first_sample += count;
    facts->n_samples -= count;
}

/* Keeps the time that this band, from `first` to `last`, shares with those above it. */
static Status keep_shared_time(Layout *layout, const Tile *first, const Tile *last, Error *err)
{
    Observation *facts = &layout->facts;
    if (first->band == 0) {
        layout->first_sample = first->first_sample;
        facts->n_samples = end_sample(last) - first->first_sample;
        return STATUS_OK;
    }
    const uint64_t end = layout->first_sample + facts->n_samples;
    if (first->first_sample != layout->first_sample) {
        const double late_s = mjd_seconds_between(facts->start, first->file->facts.start);
        if (first->first_sample >= end || end_sample(last) <= layout->first_sample)
            return mismatch(layout->tiles->file, first->file, err,
                            "they are different bands that start %.6g s apart", fabs(late_s));
        log_line(
            first->file->caller, LOG_WARN,
            "%s: this band starts %.6g s %s a higher one; the observation starts with the later",
            first->file->path, fabs(late_s), late_s > 0 ? "after" : "before");
        skip_samples(layout, MAX(first->first_sample, layout->first_sample) - layout->first_sample);
    }
    const uint64_t n_samples = end_sample(last) - layout->first_sample;
    if (n_samples != facts->n_samples)
        log_line(last->file->caller, LOG_WARN,
                 "%s: this band has %" PRIu64 " samples and a higher one %" PRIu64
                 "; the observation ends with the shorter",
                 last->file->path, n_samples, facts->n_samples);
    facts->n_samples = MIN(facts->n_samples, n_samples);
    return STATUS_OK;
}

static Status place_tiles(Layout *layout, Error *err)
{
    Tile *const end = layout->tiles + layout->n_tiles;
    const Observation *earliest = &layout->tiles->file->facts;
    for (const Tile *tile = layout->tiles; tile < end; tile++)
        if (mjd_seconds_between(earliest->start, tile->file->facts.start) < 0)
            earliest = &tile->file->facts;
    for (Tile *first = layout->tiles, *next = first; first < end; first = next) {
        while (next < end && next->band == first->band)
            next++;
        const Observation *facts = &first->file->facts;
        const double late_s = mjd_seconds_between(layout->tiles->file->facts.start, facts->start);
        first->first_sample = samples_between(
            earliest, is_no_time(late_s, facts) ? &layout->tiles->file->facts : facts);
        TRY(join_pieces(layout, first, (size_t)(next - first), err));
        TRY(keep_shared_time(layout, first, next - 1, err));
        TRY(place_band(layout, first, (size_t)(next - first), next < end ? next : NULL, err));
    }
    return STATUS_OK;
}

Status layout_files(Layout *layout, DataFile *files, size_t n_files, Error *err)
{
    *layout = (Layout){.facts = files[0].facts, .n_tiles = n_files};
    size_t n_channels = files[0].facts.n_channels;
    for (size_t i = 1; i < n_files; i++) {
        TRY(check_alike(&files[0], &files[i], err));
        n_channels += files[i].facts.n_channels;
    }
    Tile *tiles = layout->tiles = allocate(n_files, sizeof *tiles, err);
    layout->channel_mhz = allocate(MIN(n_channels, MAX_CHANNELS), sizeof(double), err);
    if (!tiles || !layout->channel_mhz)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < n_files; i++)
        tiles[i].file = &files[i];
    sort_tiles(layout);

    Observation *facts = &layout->facts;
    *facts = tiles[0].file->facts;
    facts->channel_mhz = layout->channel_mhz;
    facts->n_channels = 0;
    TRY(place_tiles(layout, err));
    if (facts->is_series)
        return STATUS_OK;
    const double width_mhz = facts->channel_width_mhz;
    const double span_mhz = layout->channel_mhz[0] - layout->channel_mhz[facts->n_channels - 1];
    facts->bandwidth_mhz = span_mhz > (facts->n_channels - 0.5) * width_mhz
                               ? span_mhz + width_mhz
                               : facts->n_channels * width_mhz;
    for (size_t i = 0; i < n_files; i++)
        facts->channel_dm = fmax(facts->channel_dm, files[i].facts.channel_dm);
    return STATUS_OK;
}

Status layout_keep_span(Layout *layout, TimeSpan span, Error *err)
{
    Observation *facts = &layout->facts;
    const DataFile *file = layout->tiles->file;
    const double first = round(span.start_s / facts->sample_time_s);
    const double count = round(span.length_s / facts->sample_time_s);
    if (time_span_is_all(span))
        return STATUS_OK;
    if (first >= (double)facts->n_samples)
        return fail(err, STATUS_BAD_VALUE, "%s: --start is %g s, but it lasts only %.10g s",
                    file->path, span.start_s, observation_duration_s(facts));
    if (span.length_s > 0 && count < 1)
        return fail(err, STATUS_BAD_VALUE, "%s: --length is %g s, but one sample lasts %g s",
                    file->path, span.length_s, facts->sample_time_s);
    skip_samples(layout, (uint64_t)first);
    if (count > (double)facts->n_samples)
        log_line(file->caller, LOG_WARN, "%s: --length is %g s, but only %.10g s are left",
                 file->path, span.length_s, observation_duration_s(facts));
    else if (count > 0)
        facts->n_samples = (uint64_t)count;
    return STATUS_OK;
}

void layout_free(Layout *layout)
{
    free(layout->tiles);
    free(layout->channel_mhz);
    *layout = (Layout){0};
}
