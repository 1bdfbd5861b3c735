#include "telescope/layout.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Half the spacing of ALFA's beams; and what two MJDs lose by being held in doubles. */
static const double SAME_POSITION_DEG = 0.04, MJD_ROUNDING_S = 2e-6;

#define mismatch(a, b, err, format, ...)                                                           \
    fail(err, STATUS_BAD_VALUE, "%s and %s do not belong together: " format, (a)->input.path,      \
         (b)->input.path, __VA_ARGS__)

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
    if (separation_deg(a, b) > SAME_POSITION_DEG)
        return mismatch(one, other, err, "their positions are %.3g degrees apart",
                        separation_deg(a, b));
    if (fabs(a->sample_time_s / b->sample_time_s - 1) > 1e-9)
        return mismatch(one, other, err, "their sample times are %.10g and %.10g s",
                        a->sample_time_s, b->sample_time_s);
    if (a->n_channels != b->n_channels)
        return mismatch(one, other, err, "they have %u and %u channels", a->n_channels,
                        b->n_channels);
    if (fabs(a->bandwidth_mhz - b->bandwidth_mhz) > a->channel_width_mhz / 10)
        return mismatch(one, other, err, "their bandwidths are %.10g and %.10g MHz",
                        a->bandwidth_mhz, b->bandwidth_mhz);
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

static Status append_in_time(Tile *tile, const Tile *before, Error *err)
{
    const Observation *earlier = &before->file->facts;
    const double later_s = mjd_seconds_between(earlier->start, tile->file->facts.start);
    const double gap_s = later_s - (double)earlier->n_samples * earlier->sample_time_s;
    if (later_s == 0)
        return mismatch(before->file, tile->file, err, "%s",
                        "they cover the same band from the same time");
    if (!is_no_time(gap_s, earlier))
        return mismatch(before->file, tile->file, err, "%s %.6g s",
                        gap_s > 0 ? "between them is a gap of" : "they overlap by", fabs(gap_s));
    tile->first_sample = end_sample(before);
    return STATUS_OK;
}

/* How many channels two neighbouring bands share. */
static Status measure_overlap(uint32_t *n_shared, const Tile *upper, const Tile *lower, Error *err)
{
    const Observation *facts = &upper->file->facts;
    const double late_s = mjd_seconds_between(facts->start, lower->file->facts.start);
    if (!is_no_time(late_s, facts))
        return mismatch(upper->file, lower->file, err,
                        "they are different bands that start %.6g s apart", fabs(late_s));
    const double gap_mhz =
        falling_mhz(upper->file, facts->n_channels - 1) - top_mhz(lower) - facts->channel_width_mhz;
    const double shared = round(-gap_mhz / facts->channel_width_mhz);
    if (shared < 0 || shared > facts->n_channels / 4.0)
        return mismatch(upper->file, lower->file, err, "their bands %s %.6g MHz",
                        shared < 0 ? "leave a gap of" : "overlap by", fabs(gap_mhz));
    if (shared > 0)
        log_line(upper->file->caller, LOG_WARN,
                 "%s and %s share %.0f channels; each gives the half nearer its centre",
                 upper->file->input.path, lower->file->input.path, shared);
    *n_shared = (uint32_t)shared;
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
                    tiles->file->input.path, MAX_CHANNELS);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            TRY(append_in_time(&tiles[i], &tiles[i - 1], err));
        tiles[i].n_skipped = tiles->n_skipped;
        tiles[i].n_channels = n_kept;
        tiles[i].first_channel = facts->n_channels;
    }
    for (uint32_t c = 0; c < n_kept; c++)
        layout->channel_mhz[facts->n_channels++] = falling_mhz(tiles->file, tiles->n_skipped + c);

    const uint64_t n_samples = end_sample(&tiles[count - 1]);
    if (tiles->band > 0 && n_samples != facts->n_samples)
        log_line(tiles->file->caller, LOG_WARN,
                 "%s: this band has %" PRIu64 " samples and a higher one %" PRIu64
                 "; the observation ends with the shorter",
                 tiles[count - 1].file->input.path, n_samples, facts->n_samples);
    facts->n_samples = MIN(facts->n_samples, n_samples);
    return STATUS_OK;
}

Status layout_files(Layout *layout, DataFile *files, size_t n_files, Error *err)
{
    *layout = (Layout){.facts = files[0].facts, .n_tiles = n_files};
    for (size_t i = 1; i < n_files; i++)
        TRY(check_alike(&files[0], &files[i], err));
    Tile *tiles = layout->tiles = allocate(n_files, sizeof *tiles, err);
    layout->channel_mhz =
        allocate(MIN(n_files * files[0].facts.n_channels, MAX_CHANNELS), sizeof(double), err);
    if (!tiles || !layout->channel_mhz)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < n_files; i++)
        tiles[i].file = &files[i];
    sort_tiles(layout);

    Observation *facts = &layout->facts;
    *facts = tiles[0].file->facts;
    facts->channel_mhz = layout->channel_mhz;
    facts->n_channels = 0;
    facts->n_samples = UINT64_MAX;
    for (size_t first = 0, end = 0; first < n_files; first = end) {
        while (end < n_files && tiles[end].band == tiles[first].band)
            end++;
        TRY(place_band(layout, tiles + first, end - first, end < n_files ? tiles + end : NULL,
                       err));
    }
    if (!facts->is_series)
        facts->bandwidth_mhz = facts->n_channels * facts->channel_width_mhz;
    return STATUS_OK;
}

void layout_free(Layout *layout)
{
    free(layout->tiles);
    free(layout->channel_mhz);
    *layout = (Layout){0};
}
