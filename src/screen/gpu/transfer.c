#include "screen/gpu/transfer.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "screen/margin.h"
#include "screen/narrow.h"

#include <math.h>
#include <string.h>

_Static_assert((int)HIT_CAPACITY == (int)MAX_BATCH_HITS, "a batch holds what the device returns");

enum { PACK_TASK_SAMPLES = 1 << 17 };

/* How far the spectrum's energy may be from the series', as a share of it. */
static const double ENERGY_TOLERANCE = 1e-4;
/* What float16 could do to it if every rounding went the same way, as when all bins are equal. */
static const double WORST_COARSE_ENERGY_ERROR = 4e-3;

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

typedef struct {
    const ScreenSeries *series;
    Narrow *narrow;
    size_t value_bytes;
    char *values;
} Packing;

static void pack_part(void *context, size_t task, unsigned worker)
{
    (void)worker;
    const Packing *packing = context;
    const ScreenSeries *series = packing->series;
    const size_t first = task * PACK_TASK_SAMPLES;
    packing->narrow(packing->values + first * packing->value_bytes, series->samples + first,
                    MIN(PACK_TASK_SAMPLES, series->geometry.n_samples - first), series->scale);
}

void *transfer_pack_series(const ScreenSeries *series, Precision precision, const Caller *caller,
                           Error *err)
{
    const size_t n_samples = series->geometry.n_samples;
    const size_t value_bytes = precision_bytes(precision);
    Packing packing = {series, narrow_for(precision, caller->vectors), value_bytes,
                       allocate_large(n_samples, value_bytes, err)};
    if (packing.values)
        parallel_for(caller, (n_samples - 1) / PACK_TASK_SAMPLES + 1, pack_part, &packing);
    return packing.values;
}

static DeviceItem device_item(const ScreenBatch *batch, size_t number, uint32_t guest_first)
{
    const ScreenItem *item = &batch->items[number];
    const bool is_own = !guest_first || (batch->ends_with_canary && number + 1 == batch->n_items);
    const Resampler *resampler = &item->resampler;
    DeviceItem packed = {
        .radius_lt_s = resampler->radius_lt_s,
        .omega_rad_per_s = resampler->omega_rad_per_s,
        .phase_rad = resampler->phase_rad,
        .first_delay = resampler->first_delay,
        .n_valid = resampler->n_valid,
        .first_sample = is_own ? 0 : guest_first,
    };
    memcpy(packed.floors, item->floors, sizeof packed.floors);
    return packed;
}

void transfer_pack(Transfer *transfer, const ScreenBatch *batch, uint32_t guest_first)
{
    for (size_t i = 0; i < batch->n_items; i++) {
        transfer->items[i] = device_item(batch, i, guest_first);
        transfer->paths[i] = batch->items[i].resampler.path;
    }
    transfer->tally = (DeviceTally){0};
}

static Status wrong(Error *err, const char *what)
{
    return fail(err, STATUS_WRONG_ANSWER, "it returned wrong numbers (%s)", what);
}

/* Parseval's theorem, with room for random rounding in the strongest bins. */
static double energy_excess(const DeviceItem *item, float peak_power, Precision precision)
{
    const double whole = fmax(item->energy_with_mean, 1e-20);
    const double error = fabs((double)item->spectrum_share / WHOLE_SHARE - item->energy / whole);
    const double unit = margin_for(precision, 0).relative;
    return error - 8 * unit * sqrt(peak_power / whole);
}

static Status check_item(float *peak_power, const DeviceItem *item, const DeviceItem *sent,
                         const Layout *layout, Error *err)
{
    if (memcmp((const char *)item, (const char *)sent, offsetof(DeviceItem, mean)) != 0)
        return wrong(err, "a template was altered");
    memcpy(peak_power, &item->peak_bits, sizeof *peak_power);
    if (!(item->energy_with_mean >= 0 && isfinite(item->energy_with_mean) && *peak_power >= 0))
        return wrong(err, "an energy is not a number");
    const bool is_coarse = layout->precision == PRECISION_COARSE;
    if (is_coarse && *peak_power > COARSE_PEAK_LIMIT)
        return STATUS_OK; /* Nothing adds up after an overflow, and the search discards the batch.
                           */
    const double excess = energy_excess(item, *peak_power, layout->precision);
    if (!(excess <= (is_coarse ? WORST_COARSE_ENERGY_ERROR : ENERGY_TOLERANCE)) ||
        *peak_power > 1.01F * item->energy_with_mean + 1e-6F)
        return wrong(err, "a spectrum does not hold its series' energy");
    if (excess > ENERGY_TOLERANCE)
        *peak_power = INFINITY; /* Rounding or a fault: a fine screen will tell. */
    if (item->cells_read_checksum != item->cells_written_checksum ||
        item->n_groups_screened != layout->n_screen_groups)
        return wrong(err, "the screen did not see the spectrum that was computed");
    return STATUS_OK;
}

Status transfer_unpack(ScreenBatch *batch, const Transfer *transfer, const Layout *layout,
                       uint32_t guest_first, Error *err)
{
    batch->peak_power = 0;
    batch->n_hits = 0;
    batch->overflowed = transfer->tally.n_hits > HIT_CAPACITY;
    for (size_t i = 0; i < batch->n_items; i++) {
        float peak_power;
        const DeviceItem sent = device_item(batch, i, guest_first);
        if (memcmp(&transfer->paths[i], &batch->items[i].resampler.path, sizeof(KeplerPath)) != 0)
            return wrong(err, "a template was altered");
        TRY(check_item(&peak_power, &transfer->items[i], &sent, layout, err));
        batch->peak_power = fmaxf(batch->peak_power, peak_power);
    }
    if (layout->precision == PRECISION_COARSE && batch->peak_power > COARSE_PEAK_LIMIT)
        return STATUS_OK;
    uint32_t checksum = 0;
    for (; batch->n_hits < MIN(transfer->tally.n_hits, HIT_CAPACITY); batch->n_hits++) {
        const DeviceHit hit = transfer->hits[batch->n_hits];
        if (hit.item >= batch->n_items || hit.level >= N_LEVELS ||
            !sum_is_searched(&layout->geometry, hit.index, hit.level) || !isfinite(hit.sum) ||
            !(hit.sum > batch->items[hit.item].floors[hit.level]))
            return wrong(err, "a candidate is impossible");
        checksum += HIT_CHECKSUM(hit.item, hit.index, hit.level, bits_of(hit.sum));
        batch->hits[batch->n_hits] = (Hit){hit.item, hit.index, hit.level, hit.sum};
    }
    if (checksum + HITS_CHECKSUM_PER_GROUP * layout->n_screen_groups * (uint32_t)batch->n_items !=
        transfer->tally.hits_checksum)
        return wrong(err, "the candidates' checksum fails");
    return STATUS_OK;
}
