#include "search/resident.h"

#include "base/memory.h"
#include "exact/whiten.h"
#include "screen/gpu/gpu_engine.h"

#include <math.h>

enum {
    /* For fewer templates a fine screen costs less than a change of engine. */
    LEAST_BANK_FOR_A_CHANGE = 512,
    /* A task is a guest on a volunteer's card, and the host can whiten too. */
    MODEST_MEMORY_DIVISOR = 4,
    AMPLE_LAUNCH_TEMPLATES = 8,
    SCREEN_TABLE_BYTES = 4 << 20,
};

/* An upper bound, for float32 and our own FFT. */
static uint64_t screen_bytes(const Geometry *geometry, size_t n_launch_templates)
{
    const uint64_t n_samples = geometry->n_samples, length = MAX(geometry->padded_length, 3U << 17);
    const uint64_t each = sizeof(float) * (length + MAX(length / 2, n_samples) + SAMPLES_PER_GROUP);
    return 2 * sizeof(float) * n_samples + each * n_launch_templates + SCREEN_TABLE_BYTES;
}

uint64_t search_device_bytes(const Geometry *geometry, size_t n_templates)
{
    enum { ZAP_TABLE_BYTES = 1 << 20 };
    const ExactPlan plan = exact_plan_make(geometry, &(SearchSettings){.noise = NOISE_SMOOTH_CURVE},
                                           &(ZapSpans){0}, true);
    return plan.total_bytes + ZAP_TABLE_BYTES +
           screen_bytes(geometry, MIN(n_templates + 1, AMPLE_LAUNCH_TEMPLATES));
}

void resident_close_engine(Resident *resident)
{
    if (resident->engine)
        resident->engine->close(resident->engine);
    resident->engine = NULL;
    resident->engine_is_proven = false;
}

void resident_vacate(Resident *resident)
{
    resident_close_engine(resident);
    device_series_close(resident->series);
    resident->series = NULL;
}

void resident_free(Resident *resident)
{
    resident_vacate(resident);
    zap_spans_free(&resident->zaps);
    free_large(resident->noise);
    resident->noise = NULL;
}

static void mark_spare(Resident *resident, bool is_spare)
{
    if (resident->series)
        device_series_kit(resident->series)->is_spare = is_spare;
    if (resident->engine)
        gpu_engine_kit(resident->engine)->is_spare = is_spare;
}

void resident_rest(Resident *resident, bool engine_is_proven, Precision needed)
{
    resident->engine_is_proven |= engine_is_proven && resident->engine;
    resident->last_needed = needed;
    mark_spare(resident, true);
}

static Status learn_answer(Resident *resident, const Geometry *geometry, const Bank *bank,
                           ScreenBatch *scratch, const Caller *caller, Error *err)
{
    const Template orbit = canary_orbit(bank, geometry);
    if (resident->noise && geometries_are_equal(&resident->known.geometry, geometry) &&
        orbits_are_equal(&resident->canary_orbit, &orbit))
        return STATUS_OK;
    resident_close_engine(resident);
    free_large(resident->noise);
    TRY(canary_noise(&resident->known, &resident->noise, geometry, err));
    resident->canary_orbit = orbit;
    const Caller one_thread = caller_with_at_most(caller, 1);
    const Status status =
        canary_make(&resident->canary, &resident->known, &orbit, scratch, &one_thread, err);
    if (status != STATUS_OK)
        resident_free(resident);
    return status;
}

/* For samples on the host it must also be worth the while: a CPU's driver is slower than our own
 * loops. The resident's kits must be spare. */
static bool has_room_for(const Session *session, const ExactPlan *plan, const SearchJob *job)
{
    const Device *device = session->device;
    const bool is_worthwhile =
        job->kit ||
        (device->is_gpu && plan->total_bytes <= device->memory_bytes / MODEST_MEMORY_DIVISOR);
    return is_worthwhile && exact_plan_suits(plan, device) &&
           plan->total_bytes + screen_bytes(&plan->geometry, 1) <= session_free_bytes(session);
}

static Status furnish(Resident *resident, Session *session, const ExactPlan *plan, Error *err)
{
    if (resident->series && !kit_is_lost(device_series_kit(resident->series)) &&
        exact_plan_covers(device_series_plan(resident->series), plan)) {
        mark_spare(resident, false);
        return STATUS_OK;
    }
    resident_vacate(resident);
    return device_series_open(&resident->series, session, plan, err);
}

Status resident_whiten(Resident *resident, PreparedSeries *prepared, const SearchJob *job,
                       const Bank *bank, Ladder *ladder, ScreenBatch *scratch, const Caller *caller,
                       Error *err)
{
    const Geometry *geometry = &prepared->geometry;
    const SearchSettings *settings = &prepared->settings;
    const float *samples = job->series.samples;
    if (!ladder_allows_doubles(ladder) || !exact_plan_is_usual(geometry, settings, samples != NULL))
        return STATUS_OK;
    Session *session;
    TRY(ladder_foresee_session(ladder, &session, err));
    if (!session)
        return STATUS_OK;
    TRY(zap_spans_update(&resident->zaps, job->zaps, whitening_length(geometry, settings),
                         geometry->sample_time_s, err));
    const ExactPlan plan = exact_plan_make(geometry, settings, &resident->zaps, samples != NULL);
    mark_spare(resident, true);
    if (!has_room_for(session, &plan, job))
        return STATUS_OK;
    TRY(learn_answer(resident, geometry, bank, scratch, caller, err));
    TRY(ladder_await_session(ladder, &session, err));
    if (!session)
        return STATUS_OK;
    const WhiteningInput input = {samples, job->buffer, job->first_sample, settings,
                                  &resident->zaps};
    double energy;
    Status status = furnish(resident, session, &plan, err);
    if (status == STATUS_OK)
        status = device_series_whiten(resident->series, &energy, &input, err);
    if (status == STATUS_OK) {
        prepared->on_device = resident->series;
        prepared->mean_power = energy / geometry->padded_length;
        return STATUS_OK;
    }
    resident_vacate(resident);
    return status_blames_device(status) ? ladder_give_up_doubles(ladder, status, err) : status;
}

static bool engine_serves(const Resident *resident, size_t n_templates, Precision precision)
{
    const bool is_needlessly_fine =
        resident->asked_precision > MAX(precision, resident->last_needed) &&
        n_templates >= LEAST_BANK_FOR_A_CHANGE;
    return !kit_is_lost(gpu_engine_kit(resident->engine)) &&
           resident->engine->precision >= precision && !is_needlessly_fine &&
           resident->asked_items >= MIN(n_templates + 1, MAX_LAUNCH_TEMPLATES);
}

Status resident_seat(Resident *resident, const PreparedSeries *prepared, size_t n_templates,
                     Precision precision, Ladder *ladder, Error *err)
{
    if (resident->engine && !engine_serves(resident, n_templates, precision))
        resident_close_engine(resident);
    if (!resident->engine) {
        resident->asked_precision = precision;
        resident->asked_items = n_templates + 1;
        TRY(ladder_open_engine_for_guests(ladder, &resident->engine, &resident->known, precision,
                                          resident->asked_items, err));
    }
    if (kit_is_lost(device_series_kit(resident->series)))
        resident_close_engine(resident);
    if (resident->engine)
        gpu_engine_take_guest(resident->engine, resident->series, 1 / sqrt(prepared->mean_power));
    return STATUS_OK;
}
