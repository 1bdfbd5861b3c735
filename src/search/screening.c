#include "search/screening.h"

#include "base/memory.h"
#include "os/clock.h"
#include "search/finalists.h"

#include <math.h>

enum { CANARY_INTERVAL = 100, BATCH_GROWTH = 4 };

/* No launch on a device may be longer than its batch, and displays freeze during long ones. */
static const double DEVICE_BATCH_S = 0.05, CPU_BATCH_S = 0.25;
/* A device that needs this long for one batch is not given a second to queue. */
static const double SLOW_BATCH_S = 0.4;
/* Three times the largest power that noise reaches in a production spectrum. */
static const double FIRST_PEAK_LIMIT = 64;

/* Up to here, allowing for a peak lowers the floors by under 1%. */
static const double HIGHEST_GUESSED_PEAK = 4096;

Status screening_begin(Screening *screening, const PreparedSeries *series, const Bank *bank,
                       const Caller *caller, Error *err)
{
    const Geometry *geometry = &series->geometry;
    const double false_alarm = series->settings.false_alarm;
    if (screening->n_bins != geometry->n_bins || screening->false_alarm != false_alarm)
        screening->blank = shortlist_make(bank, false_alarm, geometry->n_bins);
    screening->blank.bank = screening->bank = bank;
    screening->false_alarm = false_alarm;
    screening->n_bins = geometry->n_bins;
    screening->series = series;
    screening->caller = caller;
    /* Neighbouring series have much the same peak, and too low a guess costs a batch. */
    screening->peak_limit =
        fmax(FIRST_PEAK_LIMIT, fmin(2 * screening->facts.peak_power, HIGHEST_GUESSED_PEAK));
    screening->facts = (PrecisionFacts){
        geometry->n_samples, .is_whitened = settings_flatten_spectrum(&series->settings)};
    screening_use_engine(screening, NULL, NULL, false);
    screening_restart(screening);
    for (Flight *flight = screening->flights;
         flight < screening->flights + COUNT_OF(screening->flights); flight++)
        if (!flight->batch && !(flight->batch = allocate_large(1, sizeof(ScreenBatch), err)))
            return STATUS_NO_MEMORY;
    return STATUS_OK;
}

void screening_close(Screening *screening)
{
    shortlist_free(&screening->state.shortlist);
    shortlist_free(&screening->trusted.shortlist);
    shortlist_free(&screening->tentative);
    for (size_t f = 0; f < COUNT_OF(screening->flights); f++)
        free_large(screening->flights[f].batch);
    *screening = (Screening){0};
}

void screening_restart(Screening *screening)
{
    shortlist_free(&screening->state.shortlist);
    shortlist_free(&screening->trusted.shortlist);
    screening->state = screening->trusted = (SearchState){.shortlist = screening->blank};
}

static Status copy_state(SearchState *copy, const SearchState *state, Error *err)
{
    TRY(shortlist_copy(&copy->shortlist, &state->shortlist, err));
    copy->n_templates_done = state->n_templates_done;
    return STATUS_OK;
}

Status screening_roll_back(Screening *screening, Error *err)
{
    return copy_state(&screening->state, &screening->trusted, err);
}

Status screening_trust(Screening *screening, Error *err)
{
    return copy_state(&screening->trusted, &screening->state, err);
}

static size_t smallest_batch(const Screening *screening)
{
    return screening->canary ? 1 : screening->engine->granule;
}

void screening_use_engine(Screening *screening, Engine *engine, const Canary *canary,
                          bool is_proven)
{
    screening->engine = engine;
    screening->canary = canary;
    screening->engine_is_proven = is_proven || !canary;
    screening->n_flights = screening->n_since_canary = 0;
    screening->batch_size = engine ? smallest_batch(screening) : 0;
    if (canary)
        screening->peak_limit = fmax(screening->peak_limit, 2.0 * canary->peak_power);
}

static size_t next_template(const Screening *screening)
{
    if (screening->n_flights == 0)
        return screening->state.n_templates_done;
    const Flight *newest = &screening->flights[screening->n_flights - 1];
    return newest->first_template + newest->n_templates;
}

static Status take_off(Screening *screening, size_t n_templates, bool with_canary, Error *err)
{
    Flight *flight = &screening->flights[screening->n_flights];
    ScreenBatch *batch = flight->batch;
    *flight = (Flight){batch,       next_template(screening), n_templates,
                       with_canary, screening->peak_limit,    clock_monotonic_s()};
    const Margin margin = margin_for(screening->engine->precision, flight->peak_limit);
    ScreenItem item;
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        const double floor =
            screening->state.shortlist.floors[level] / screening->series->mean_power;
        item.floors[level] = nextafterf((float)margin_low(margin, floor, level), 0);
    }
    for (batch->n_items = 0; batch->n_items < n_templates; batch->n_items++) {
        const Template orbit =
            bank_template(screening->bank, flight->first_template + batch->n_items);
        item.resampler = resampler_make(&orbit, &screening->series->geometry);
        batch->items[batch->n_items] = item;
    }
    if (with_canary)
        batch->items[batch->n_items++] = screening->canary->item;
    batch->ends_with_canary = with_canary;
    screening->n_since_canary = with_canary ? 0 : screening->n_since_canary + n_templates;
    screening->n_flights++;
    return screening->engine->start(screening->engine, batch, err);
}

static Status take_off_next(Screening *screening, Error *err)
{
    const size_t n_left = screening->bank->count - next_template(screening);
    const size_t size = screening->batch_size;
    const bool is_last = n_left < size || n_left == 1;
    const bool with_canary =
        screening->canary &&
        (is_last || screening->n_since_canary + MIN(size, n_left) >= CANARY_INTERVAL);
    /* The canary takes the last template's place, so that launches stay full. */
    return take_off(screening, MIN(size - (with_canary && size > 1), n_left), with_canary, err);
}

/* Waits for the oldest batch. It stays valid until the next take-off. */
static Status land(Screening *screening, Flight *landed, Error *err)
{
    *landed = screening->flights[0];
    screening->flights[0] = screening->flights[1];
    screening->flights[1] = *landed;
    screening->n_flights--;
    Engine *engine = screening->engine;
    return engine->finish ? engine->finish(engine, landed->batch, err) : STATUS_OK;
}

static void resize_batches(Screening *screening, const ScreenBatch *batch, double taken_s)
{
    const Engine *engine = screening->engine;
    const double by_time = (screening->canary ? DEVICE_BATCH_S : CPU_BATCH_S) / fmax(taken_s, 1e-6);
    const double by_hits = 0.5 * MAX_BATCH_HITS / (double)(batch->n_hits + 1);
    const double wanted = (double)batch->n_items * fmin(fmin(by_time, by_hits), BATCH_GROWTH);
    size_t size = MIN((size_t)wanted, engine->max_items ? engine->max_items : MAX_BATCH_ITEMS);
    if (size > engine->granule)
        size -= size % engine->granule;
    screening->batch_size = MAX(size, smallest_batch(screening));
}

/* Leaves the shortlist with the batch's hits added in screening->tentative. */
static Status try_hits(Screening *screening, const Flight *flight, Margin margin, Error *err)
{
    const ScreenBatch *batch = flight->batch;
    const double unit = screening->series->mean_power;
    TRY(shortlist_copy(&screening->tentative, &screening->state.shortlist, err));
    for (const Hit *hit = batch->hits; hit < batch->hits + batch->n_hits; hit++) {
        if (hit->item >= flight->n_templates)
            continue;
        const Contender contender = {
            .template_number = (uint32_t)flight->first_template + hit->item,
            .index = hit->index,
            .level = hit->level,
            .low = unit * margin_low(margin, hit->sum, hit->level),
            .high = unit * margin_high(margin, hit->sum, hit->level),
        };
        TRY(shortlist_add(&screening->tentative, contender, err));
    }
    if (screening->tentative.count > screening->state.shortlist.count)
        shortlist_prune(&screening->tentative);
    return STATUS_OK;
}

static double widest_margin_share(const Screening *screening, Margin margin)
{
    double widest = 0;
    for (uint32_t level = 0; level < N_LEVELS; level++) {
        const double floor = screening->tentative.floors[level] / screening->series->mean_power;
        if (floor > 0 && isfinite(floor))
            widest = fmax(widest, 1 - margin_low(margin, floor, level) / floor);
    }
    return widest;
}

static bool engine_is_too_coarse(const Screening *screening)
{
    return screening->engine->precision < precision_needed(&screening->facts);
}

/* Even part of a batch's hits proves higher floors, and with those the next try gives fewer. */
static Status make_room_for_hits(Screening *screening, const Flight *flight, Error *err)
{
    double *floors = screening->state.shortlist.floors;
    bool floors_rose = false;
    for (size_t level = 0; level < N_LEVELS; level++) {
        floors_rose |= screening->tentative.floors[level] > floors[level] * 1.01;
        floors[level] = screening->tentative.floors[level];
    }
    screening->batch_size = MAX(flight->n_templates / BATCH_GROWTH, 1);
    if (floors_rose || flight->n_templates > 1)
        return STATUS_OK;
    screening->facts.coarse_has_failed = true;
    if (engine_is_too_coarse(screening))
        return STATUS_OK;
    if (flight->n_templates == 0)
        return fail(err, STATUS_WRONG_ANSWER, "it failed a known-answer test (far too many sums)");
    TRY(finalists_add_template(&screening->state.shortlist, screening->series,
                               (uint32_t)flight->first_template, screening->caller, err));
    screening->state.n_templates_done++;
    return STATUS_OK;
}

/* Sets *accepted if the batch's templates are done. Otherwise something has changed that lets the
 * next try get further. */
static Status take_in(Screening *screening, const Flight *flight, bool *accepted, Error *err)
{
    const ScreenBatch *batch = flight->batch;
    PrecisionFacts *facts = &screening->facts;
    *accepted = false;
    facts->peak_power = fmax(facts->peak_power, batch->peak_power);
    if (engine_is_too_coarse(screening))
        return STATUS_OK;
    if (!isfinite(batch->peak_power))
        return fail(err, STATUS_WRONG_ANSWER, "it returned powers that are not finite");
    const Margin margin = margin_for(screening->engine->precision, batch->peak_power);
    TRY(try_hits(screening, flight, margin, err));
    if (batch->peak_power > flight->peak_limit) {
        screening->peak_limit = fmax(screening->peak_limit, 2.0 * batch->peak_power);
        return STATUS_OK;
    }
    if (batch->overflowed)
        return make_room_for_hits(screening, flight, err);
    if (flight->n_templates > 0)
        facts->coarse_margin_share =
            widest_margin_share(screening, margin_for(PRECISION_COARSE, batch->peak_power));
    if (engine_is_too_coarse(screening))
        return STATUS_OK;
    if (flight->has_canary)
        TRY(canary_check(screening->canary, batch, (uint32_t)flight->n_templates, margin, err));
    const Shortlist previous = screening->state.shortlist;
    screening->state.shortlist = screening->tentative;
    screening->tentative = previous;
    screening->state.n_templates_done += flight->n_templates;
    *accepted = true;
    screening->engine_is_proven |= flight->has_canary;
    return flight->has_canary || !screening->canary ? screening_trust(screening, err) : STATUS_OK;
}

static Status land_and_take_in(Screening *screening, Error *err)
{
    Flight flight;
    bool accepted;
    TRY(land(screening, &flight, err));
    const double landed_s = clock_monotonic_s();
    const double taken_s = landed_s - fmax(flight.started_s, screening->last_landing_s);
    screening->last_landing_s = landed_s;
    screening->engine_is_slow = taken_s > SLOW_BATCH_S;
    TRY(take_in(screening, &flight, &accepted, err));
    /* Batches grow only on work that counted, so that little is ever done twice. */
    if (accepted && flight.n_templates > 0)
        resize_batches(screening, flight.batch, taken_s);
    /* What follows a batch that must be redone is redone too, so that work ends in bank order. */
    while (!accepted && screening->n_flights > 0)
        TRY(land(screening, &flight, err));
    return STATUS_OK;
}

Status screening_step(Screening *screening, Error *err)
{
    if (!screening->engine_is_proven) {
        TRY(take_off(screening, 0, true, err));
        return land_and_take_in(screening, err);
    }
    const size_t depth = screening->engine->finish && !screening->engine_is_slow ? 2 : 1;
    while (screening->n_flights < depth && next_template(screening) < screening->bank->count)
        TRY(take_off_next(screening, err));
    return land_and_take_in(screening, err);
}

Status screening_settle(Screening *screening, Error *err)
{
    if (!screening->engine)
        return STATUS_OK;
    while (screening->n_flights > 0)
        TRY(land_and_take_in(screening, err));
    if (screening->canary &&
        screening->trusted.n_templates_done < screening->state.n_templates_done) {
        TRY(take_off(screening, 0, true, err));
        TRY(land_and_take_in(screening, err));
        if (screening->trusted.n_templates_done < screening->state.n_templates_done)
            return fail(err, STATUS_WRONG_ANSWER, "it did not repeat its known-answer test");
    }
    screening->batch_size = smallest_batch(screening);
    return screening_trust(screening, err);
}
