#include "staged/sweep.h"

#include "base/memory.h"
#include "staged/legendre.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ISOLATED_SHARE 0.15
#define FULL_COVERAGE 0.998
/* A faster drift of the top harmonic, in bins over a segment, no longer stays in a channel. */
#define STEEPEST_DRIFT_BINS 1500.0
/* A sum is worth about this much of its excess as evidence, so a likelihood counts as its inverse.
 */
#define BONUS_PER_E_FOLD 0.8

enum { FEWEST_DRAWS = 2048, MOST_DRAWS = 1 << 20, RANKS_PER_E_FOLD = 8, N_RANKS = 256 };

/* A point of the lattice, with its mirror images in time and in sign, which are as likely. */
typedef struct {
    int16_t steps[SEED_TERMS];
    float count;
} Site;

typedef struct {
    float terms_s[SEED_TERMS], remainder_s, top_spin_hz;
} Sample;

typedef struct {
    const SweepScope *scope;
    Sweep *sweep;
    Sample *samples;
    size_t n_samples;
    Site *table, *sites;
    size_t n_sites, site_capacity, band_ends[MOST_BANDS];
} Census;

static double band_spin_hz(const Sweep *sweep, const SpinBand *band)
{
    return (band->first_tile + 0.6 * band->n_tiles) * sweep->tile_hz;
}

/* Only slow pulsars have pulses narrow enough to need many harmonics. */
static double top_spin_for(uint32_t n_harmonics)
{
    return n_harmonics > 8 ? 50 : n_harmonics > 4 ? 200 : INFINITY;
}

static void lay_out_bands(Sweep *sweep, const SweepScope *scope)
{
    const double top_hz = fmin(scope->top_spin_hz, top_spin_for(sweep->n_harmonics));
    const uint32_t n_tiles = (uint32_t)ceil(top_hz / sweep->tile_hz);
    for (uint32_t first = 0, count; first < n_tiles; first += count) {
        count = MIN(MAX(first / 6, 1), n_tiles - first);
        const double room = scope->nyquist_hz / fmax(first * sweep->tile_hz, 1e-30);
        sweep->bands[sweep->n_bands++] = (SpinBand){
            .first_tile = first,
            .n_tiles = count,
            .n_harmonics = (uint32_t)fmax(fmin(sweep->n_harmonics, floor(room)), 1),
        };
    }
}

static Status draw_samples(Census *census, Error *err)
{
    Response *response = allocate(1, sizeof *response, err);
    if (!response)
        return STATUS_NO_MEMORY;
    response_reset(response, census->scope->duration_s / census->sweep->n_segments);
    for (size_t i = 0; i < census->n_samples; i++) {
        const DrawnOrbit orbit = draw_orbit(&census->scope->population, i);
        const Lead lead = lead_over_span(response, &orbit, 0);
        Sample *sample = &census->samples[i];
        double remainder_s = lead.remainder;
        for (size_t n = 0; n < N_TERMS; n++)
            if (n < SEED_TERMS)
                sample->terms_s[n] = (float)lead.orders[n + 1];
            else
                remainder_s += fabs(lead.orders[n + 1]);
        sample->remainder_s = (float)remainder_s;
        sample->top_spin_hz = (float)orbit.top_spin_hz;
    }
    free(response);
    return STATUS_OK;
}

/* False if no template could follow this phase. */
static bool nearest_site(Site *site, const Sweep *sweep, const Sample *sample, double spin_hz)
{
    static const float DRIFT_BINS_PER_RAD[SEED_TERMS] = {4.3F, 18, 50, 100};
    const float scale = (float)(2 * PI * spin_hz), spacing = (float)sweep->spacing_rad;
    float drift_bins = 0;
    for (size_t n = 0; n < SEED_TERMS; n++)
        drift_bins += DRIFT_BINS_PER_RAD[n] * fabsf(scale * sample->terms_s[n]);
    if (drift_bins * (float)sweep->n_harmonics > STEEPEST_DRIFT_BINS ||
        scale * sample->remainder_s > spacing)
        return false;
    int steps[SEED_TERMS];
    for (size_t n = 0; n < SEED_TERMS; n++)
        steps[n] = (int)(scale / spacing * sample->terms_s[n] + 4096.5F) - 4096;
    for (size_t n = 0; n < SEED_TERMS; n++) {
        const int leader = steps[n % 2] ? steps[n % 2] : steps[n % 2 + 2];
        site->steps[n] = (int16_t)(leader < 0 ? -steps[n] : steps[n]);
    }
    return true;
}

static void count_site(Site *table, size_t size, const Site *site, float count)
{
    uint64_t key = 0;
    for (size_t n = 0; n < SEED_TERMS; n++)
        key = key << 16 | (uint16_t)site->steps[n];
    size_t at = (size_t)(((key ^ key >> 29) * 0x9E3779B97F4A7C15U >> 32) * size >> 32);
    while (table[at].count > 0 && memcmp(table[at].steps, site->steps, sizeof site->steps) != 0)
        at = at + 1 == size ? 0 : at + 1;
    memcpy(table[at].steps, site->steps, sizeof site->steps);
    table[at].count += count;
}

static unsigned n_images(const Site *site)
{
    return (site->steps[0] || site->steps[2] ? 2U : 1U) *
           (site->steps[1] || site->steps[3] ? 2U : 1U);
}

/* Adds the band's sites, each with the pulsars for a hertz that it holds as its count. */
static Status survey_band(Census *census, SpinBand *band, double *n_pulsars, Error *err)
{
    const double spin_hz = band_spin_hz(census->sweep, band);
    const double busiest_hz = fmin(census->scope->top_spin_hz, 500);
    const size_t n_samples = (size_t)fmax(
        FEWEST_DRAWS, (double)census->n_samples * fmin(pow(spin_hz / busiest_hz, 1.5), 1));
    const size_t size = 2 * n_samples;
    memset(census->table, 0, size * sizeof(Site));
    double total = ISOLATED_SHARE * (double)n_samples;
    count_site(census->table, size, &(Site){{0}, 0}, (float)total);
    for (size_t i = 0; i < n_samples; i++) {
        Site site;
        if (census->samples[i].top_spin_hz < band->first_tile * census->sweep->tile_hz)
            continue;
        total++;
        if (nearest_site(&site, census->sweep, &census->samples[i], spin_hz))
            count_site(census->table, size, &site, 1);
    }
    Site *sites = grow_array(census->sites, &census->site_capacity, census->n_sites + n_samples + 1,
                             sizeof(Site), err);
    if (!sites)
        return STATUS_NO_MEMORY;
    census->sites = sites;
    const double density = spin_density(spin_hz) / (double)n_samples;
    for (size_t i = 0; i < size; i++)
        if (census->table[i].count > 0) {
            sites[census->n_sites] = census->table[i];
            /* A site that was drawn only by luck is less likely than it seems. */
            sites[census->n_sites++].count = (float)((census->table[i].count - 0.4) * density);
        }
    *n_pulsars += total * density * band->n_tiles;
    return STATUS_OK;
}

static double log_likelihood(const Site *site)
{
    return log(site->count / (double)n_images(site));
}

/* The site without an orbit is in every band. */
static size_t rank_of(const Site *site)
{
    if (n_images(site) == 1)
        return 0;
    return (size_t)fmin(fmax(-RANKS_PER_E_FOLD * log_likelihood(site), 1), N_RANKS - 1);
}

static size_t choose_last_rank(const Census *census, double work, double n_pulsars)
{
    Sweep *sweep = census->sweep;
    double costs[N_RANKS] = {0}, gains[N_RANKS] = {0};
    for (size_t b = 0, i = 0; b < sweep->n_bands; b++) {
        const SpinBand *band = &sweep->bands[b];
        const double cost = (double)band->n_tiles * TILE_LANES * sweep->n_segments *
                            transforms_per_lane(band->n_harmonics);
        for (; i < census->band_ends[b]; i++) {
            const size_t rank = rank_of(&census->sites[i]);
            costs[rank] += cost * n_images(&census->sites[i]);
            gains[rank] += (double)census->sites[i].count * band->n_tiles / n_pulsars;
        }
    }
    size_t rank = 0;
    do {
        sweep->work += costs[rank];
        sweep->coverage += gains[rank++];
    } while (rank < N_RANKS && sweep->work + costs[rank] <= work &&
             sweep->coverage < FULL_COVERAGE);
    return rank - 1;
}

static int by_terms(const void *left, const void *right)
{
    const SeedTemplate *a = left, *b = right;
    size_t n = 0;
    while (n + 1 < SEED_TERMS && a->terms[n] == b->terms[n])
        n++;
    return COMPARE(a->terms[n], b->terms[n]);
}

static int term_of(const Sweep *sweep, long steps)
{
    return (int)(steps * lround(sweep->spacing_rad / TERM_UNIT_RAD));
}

static void add_images(Sweep *sweep, const Site *site)
{
    for (int even = site->steps[0] || site->steps[2] ? -1 : 1; even <= 1; even += 2)
        for (int odd = site->steps[1] || site->steps[3] ? -1 : 1; odd <= 1; odd += 2) {
            SeedTemplate *image = &sweep->templates[sweep->n_templates++];
            for (size_t n = 0; n < SEED_TERMS; n++)
                image->terms[n] = term_of(sweep, (long)site->steps[n] * (n % 2 ? odd : even));
            /* In 16ths, so that no maths library's last digit shows. */
            image->bonus = (float)(round(16 * BONUS_PER_E_FOLD * log_likelihood(site)) / 16);
        }
}

static uint32_t margin_for(const SeedTemplate *templates, size_t count)
{
    const Legendre edge = legendre_at(1);
    double widest_bins = 0;
    for (size_t i = 0; i < count; i++) {
        double bins = 0;
        for (size_t n = 0; n < SEED_TERMS; n++)
            bins += 2 * edge.slopes[n + 1] * abs(templates[i].terms[n]) / (1 << TERM_BITS);
        widest_bins = fmax(widest_bins, bins);
    }
    return (uint32_t)(widest_bins / LANE_BINS) + 2;
}

static Status make_templates(const Census *census, size_t last_rank, double n_pulsars, Error *err)
{
    Sweep *sweep = census->sweep;
    size_t count = 0;
    for (size_t i = 0; i < census->n_sites; i++)
        count += rank_of(&census->sites[i]) <= last_rank ? n_images(&census->sites[i]) : 0;
    if (!(sweep->templates = allocate(count, sizeof(SeedTemplate), err)))
        return STATUS_NO_MEMORY;
    for (size_t b = 0, i = 0; b < sweep->n_bands; b++) {
        SpinBand *band = &sweep->bands[b];
        band->first_template = (uint32_t)sweep->n_templates;
        for (; i < census->band_ends[b]; i++)
            if (rank_of(&census->sites[i]) <= last_rank) {
                add_images(sweep, &census->sites[i]);
                band->share +=
                    (double)census->sites[i].count * band->n_tiles / (n_pulsars * sweep->coverage);
            }
        band->n_templates = (uint32_t)sweep->n_templates - band->first_template;
        SeedTemplate *templates = sweep->templates + band->first_template;
        qsort(templates, band->n_templates, sizeof *templates, by_terms);
        band->margin = margin_for(templates, band->n_templates);
    }
    return STATUS_OK;
}

static Status take_census(Census *census, double work, Error *err)
{
    Sweep *sweep = census->sweep;
    if (!(census->samples = allocate(census->n_samples, sizeof(Sample), err)) ||
        !(census->table = allocate(2 * census->n_samples, sizeof(Site), err)))
        return STATUS_NO_MEMORY;
    TRY(draw_samples(census, err));
    double n_pulsars = 0;
    for (size_t b = 0; b < sweep->n_bands; b++) {
        TRY(survey_band(census, &sweep->bands[b], &n_pulsars, err));
        census->band_ends[b] = census->n_sites;
    }
    return make_templates(census, choose_last_rank(census, work, n_pulsars), n_pulsars, err);
}

Status sweep_plan(Sweep *sweep, const SweepScope *scope, uint32_t n_segments, uint32_t n_harmonics,
                  double work, Error *err)
{
    *sweep = (Sweep){
        .n_segments = n_segments,
        .n_harmonics = n_harmonics,
        .spacing_rad = TERM_UNIT_RAD * round(2.2 / (n_harmonics + 0.6) / TERM_UNIT_RAD),
        .tile_hz = (double)TILE_LANES * LANE_BINS * n_segments / scope->duration_s,
    };
    lay_out_bands(sweep, scope);
    const SpinBand *last = &sweep->bands[sweep->n_bands - 1];
    const double n_affordable = work / ((double)(last->first_tile + last->n_tiles) * TILE_LANES *
                                        n_segments * transforms_per_lane(n_harmonics));
    Census census = {
        .scope = scope,
        .sweep = sweep,
        .n_samples = (size_t)fmin(fmax(20 * n_affordable, 4 * FEWEST_DRAWS), MOST_DRAWS),
    };
    const Status status = take_census(&census, work, err);
    free(census.samples);
    free(census.table);
    free(census.sites);
    return status;
}

void sweep_free(Sweep *sweep)
{
    free(sweep->templates);
    sweep->templates = NULL;
}

const SeedTemplate *sweep_template_at(const Sweep *sweep, double spin_hz, const double *orders_rad)
{
    SeedTemplate wanted = {{0}, 0};
    for (size_t n = 0; n < N_TERMS; n++) {
        const double steps = orders_rad[n + 1] / sweep->spacing_rad;
        if (fabs(steps) > (n < SEED_TERMS ? 4096 : 1))
            return NULL;
        if (n < SEED_TERMS)
            wanted.terms[n] = term_of(sweep, lround(steps));
    }
    for (const SpinBand *band = sweep->bands; band < sweep->bands + sweep->n_bands; band++)
        if (spin_hz < (band->first_tile + band->n_tiles) * sweep->tile_hz)
            return bsearch(&wanted, sweep->templates + band->first_template, band->n_templates,
                           sizeof wanted, by_terms);
    return NULL;
}
