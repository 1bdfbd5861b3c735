#include "slow/merge.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* A pulsar shows at ratios of its frequency, up to these, at other DMs; a bright one at more. */
enum { FAINT_RATIO = 2, BRIGHT_RATIO = 16, NEIGHBOURS = 4 };
static const double BRIGHT_CONTRAST = 3, DAZZLING_CONTRAST = 12;

/* At DM 0, a pulsar with this share of its S/N counts as strongest. */
static const double AS_STRONG = 0.99;

/* A source is a relative if the pulsar's harmonics give it this share of its power. */
static const double EXPLAINED_SHARE = 0.4;

/* How far an orbit may move a frequency, as a share of it. */
static const double ORBIT_SHIFT = 1e-3;

/* One pulsar in one series. The strongest of a source leads it. */
typedef struct {
    const SlowPulsar *pulsar;
    size_t input;
    double duration_s;
    bool is_settled; /* It has a leader, or a rank. */
    Source source;   /* Of a leader. */
    uint32_t rank;   /* Its place in the new list. */
} Sighting;

typedef struct {
    Sighting *sightings; /* Strongest first. */
    size_t count;
    const SiftInput *inputs;
    const SlowList *found;
    size_t n_inputs;
    bool has_dm_above_zero;
} Merging;

static int by_falling_snr(const void *left, const void *right)
{
    const Sighting *a = left, *b = right;
    return a->pulsar->snr != b->pulsar->snr ? COMPARE(b->pulsar->snr, a->pulsar->snr)
                                            : COMPARE(a->input, b->input);
}

static bool is_same_spin(double a_hz, double b_hz, double duration_s)
{
    return fabs(a_hz - b_hz) < fmax(0.75 / duration_s, ORBIT_SHIFT * a_hz);
}

static bool was_seen_in(const Merging *self, const Sighting *leader, size_t input)
{
    const SlowList *list = &self->found[input];
    for (const SlowPulsar *seen = list->pulsars; seen < list->pulsars + list->count; seen++)
        if (is_same_spin(seen->frequency_hz, leader->pulsar->frequency_hz, leader->duration_s))
            return true;
    return false;
}

/* Every nth pulse of a brighter one, whose pulses are never all alike. */
static bool is_some_of_its_pulses(const SlowPulsar *weak, const SlowPulsar *bright,
                                  double duration_s)
{
    const double n = round(bright->frequency_hz / weak->frequency_hz);
    const double miss_turns = fabs(n * weak->frequency_hz - bright->frequency_hz) * duration_s;
    const double slack = bright->snr > DAZZLING_CONTRAST * weak->snr ? 3 : 1;
    return n <= BRIGHT_RATIO && bright->snr > sqrt(2) * weak->snr &&
           n * weak->width_turns < 2 * bright->width_turns &&
           miss_turns < slack * (n * weak->width_turns + bright->width_turns);
}

/* Where a pulsar was seen it was also taken out, and left no relatives unless it dazzles. */
static bool is_relative(const Merging *self, const Sighting *weak, const Sighting *leader)
{
    const SlowPulsar *a = weak->pulsar, *b = leader->pulsar;
    const double duration_s = fmin(weak->duration_s, leader->duration_s);
    const int most = b->snr > BRIGHT_CONTRAST * a->snr ? BRIGHT_RATIO : FAINT_RATIO;
    const bool dazzles = b->snr > DAZZLING_CONTRAST * a->snr;
    const bool may_be_left = dazzles || !was_seen_in(self, leader, weak->input);
    for (int down = 1; down <= most && may_be_left; down++) {
        const double up = round(down * a->frequency_hz / b->frequency_hz);
        const double miss_turns = fabs(down * a->frequency_hz - up * b->frequency_hz) * duration_s;
        if (up >= 1 && up <= most &&
            (dazzles ? 1 : 2) * miss_turns < down * a->width_turns + up * b->width_turns)
            return true;
    }
    return is_same_spin(a->frequency_hz, b->frequency_hz, duration_s) ||
           is_some_of_its_pulses(a, b, duration_s);
}

static void gather(const Merging *self, Sighting *leader, double n_trials)
{
    const SlowPulsar *pulsar = leader->pulsar;
    Source *source = &leader->source;
    *source = (Source){
        .frequency_hz = pulsar->frequency_hz,
        .observed_frequency_hz = pulsar->frequency_hz,
        .dm_pc_cm3 = self->inputs[leader->input].result.facts.dm_pc_cm3,
        .significance = fmax(pulsar->significance - log10(n_trials), 0),
        .single_trial_significance = pulsar->significance,
        .n_harmonics = pulsar->n_harmonics,
        .input = leader->input,
        .n_beams = 1,
        .low_dm_pc_cm3 = NAN,
        .high_dm_pc_cm3 = NAN,
        .slow_snr = pulsar->snr,
        .slow_width_turns = pulsar->width_turns,
    };
    for (Sighting *other = leader; other < self->sightings + self->count; other++) {
        if (other->is_settled || !is_relative(self, other, leader))
            continue;
        other->is_settled = other != leader;
        const double dm = self->inputs[other->input].result.facts.dm_pc_cm3;
        source->n_results +=
            is_same_spin(other->pulsar->frequency_hz, pulsar->frequency_hz, leader->duration_s);
        source->low_dm_pc_cm3 = fmin(source->low_dm_pc_cm3, dm);
        source->high_dm_pc_cm3 = fmax(source->high_dm_pc_cm3, dm);
        if (self->has_dm_above_zero && dm < ZERO_DM_PC_CM3 &&
            other->pulsar->snr >= AS_STRONG * pulsar->snr)
            source->flags |= SOURCE_ZERO_DM;
    }
}

/* What harmonic k should hold, by the pulse's width or by its neighbours. Its own power would
 * include that of any other pulsar which lies there. */
static double expected_power(const SlowPulsar *pulsar, double k)
{
    const double fall = pow(PI * pulsar->width_turns, 2) / (2 * log(2));
    const double by_width = pow(pulsar->snr, 2) * sqrt(fall / PI) * exp(-fall * k * k);
    if (k > 2.0 * pulsar->n_powers)
        return by_width;
    const int own = (int)fmin(k, pulsar->n_powers + 1) - 1;
    double sum = 0, count = 0;
    for (int i = MAX(own - NEIGHBOURS, 0); i <= own + NEIGHBOURS && i < (int)pulsar->n_powers;
         i++) {
        sum += i == own ? 0 : pulsar->powers[i] - 1;
        count += i != own;
    }
    return fmax(by_width, sum / fmax(count, 1));
}

/* What a pulsar gives to the sum of n_harmonics of this frequency, as far as an orbit sweeps. */
static double power_given(const Sighting *leader, double spin_hz, uint32_t n_harmonics,
                          double sweep)
{
    const SlowPulsar *pulsar = leader->pulsar;
    const double last = fmax(2.0 * pulsar->n_powers, 2 / pulsar->width_turns);
    double power = 0;
    for (uint32_t j = 1; j <= n_harmonics && j * spin_hz < last * pulsar->frequency_hz; j++) {
        const double hz = j * spin_hz, k = round(hz / pulsar->frequency_hz);
        /* The width of a line, and the error of the pulsar's own frequency. */
        const double reach_bins = 0.6 + 2 * k * pulsar->width_turns / pulsar->snr;
        if (k >= 1 &&
            fabs(hz - k * pulsar->frequency_hz) < reach_bins / leader->duration_s + hz * sweep)
            power += expected_power(pulsar, k);
    }
    return power;
}

/* The spin itself; or a harmonic within the pulse's width, and weaker than the whole. No power is
 * asked of these, since a bright, broad pulse is partly taken for red noise. */
static bool is_low_harmonic(const Source *source, const Sighting *leader)
{
    const SlowPulsar *pulsar = leader->pulsar;
    const double hz = source->observed_frequency_hz, k = round(hz / pulsar->frequency_hz);
    return is_same_spin(hz, k * pulsar->frequency_hz, leader->duration_s) &&
           (k == 1 || (k <= fmin(1 / pulsar->width_turns, BRIGHT_RATIO) &&
                       source->significance < leader->source.significance));
}

/* Two peaks or steep sides give harmonics far beyond the fitted width. Chance seldom puts a faint
 * source right on one, unless they are dense. */
static bool is_late_harmonic(const Source *source, const Sighting *leader)
{
    enum { HIGHEST = 64, FEWEST_TURNS = 100 };
    const double turns = leader->pulsar->frequency_hz * leader->duration_s;
    const double own_turns = source->observed_frequency_hz * leader->duration_s;
    return turns > FEWEST_TURNS && own_turns > turns && own_turns < HIGHEST * turns &&
           fabs(remainder(own_turns, turns)) < 0.5 &&
           source->significance < 0.1 * leader->source.significance;
}

/* The leader that gives most to a source's strongest row, if they all together explain that. */
static Sighting *owner_of(const Merging *self, const Source *source, const Row *row)
{
    for (Sighting *leader = self->sightings; leader < self->sightings + self->count; leader++)
        if (is_low_harmonic(source, leader) || is_late_harmonic(source, leader))
            return leader;
    const double duration_s = self->inputs[source->input].result.facts.duration_s;
    const MotionBounds most = orbit_bounds(&row->orbit, duration_s);
    const double sweep = fmin(most.speed, most.acceleration_per_s * duration_s / 2);
    const double drift_s = orbit_lead_s(&row->orbit, duration_s) - orbit_lead_s(&row->orbit, 0);
    const double mean_hz = row->frequency_hz * (1 + drift_s / duration_s);
    double best_total = EXPLAINED_SHARE * source->single_trial_significance * log(10);
    Sighting *owner = NULL;
    /* A row gives its frequency only to within half a bin. */
    const int n_steps = (int)row->n_harmonics;
    for (int step = -n_steps; step <= n_steps; step++) {
        const double spin_hz = mean_hz + 0.5 * step / n_steps / duration_s;
        double total = 0, largest = 0;
        Sighting *chief = NULL;
        for (Sighting *leader = self->sightings; leader < self->sightings + self->count; leader++) {
            const double power = power_given(leader, spin_hz, row->n_harmonics, sweep);
            chief = power > largest ? leader : chief;
            largest = fmax(largest, power);
            total += power;
        }
        owner = total > best_total ? chief : owner;
        best_total = fmax(best_total, total);
    }
    return owner;
}

/* A source that the Fourier search found at the same spin, and more surely, keeps its own facts. */
static void absorb(Source *slow, const Source *source, double duration_s)
{
    const Source before = *slow;
    if (is_same_spin(source->observed_frequency_hz, slow->observed_frequency_hz, duration_s) &&
        source->significance > slow->significance && !(source->flags & SOURCE_INFERRED_SPIN)) {
        *slow = *source;
        slow->slow_snr = before.slow_snr;
    }
    slow->n_rows = before.n_rows + source->n_rows;
    slow->n_results = MAX(before.n_results, source->n_results);
    slow->low_dm_pc_cm3 = fmin(before.low_dm_pc_cm3, source->low_dm_pc_cm3);
    slow->high_dm_pc_cm3 = fmax(before.high_dm_pc_cm3, source->high_dm_pc_cm3);
}

static bool is_promising(const Source *source)
{
    return source->significance >= SIGNIFICANT && !(source->flags & SOURCE_INTERFERENCE);
}

static bool outranks(const Source *a, const Source *b)
{
    return is_promising(a) != is_promising(b) ? is_promising(a) : a->significance > b->significance;
}

/* What becomes of one of the sift's sources. */
typedef struct {
    Row strongest;
    const Sighting *owner;
    uint32_t rank;
} Fate;

static void find_strongest_rows(Fate *fates, const SourceList *list, const Merging *self)
{
    for (size_t i = 0; i < list->count; i++) {
        const Source *source = &list->sources[i];
        fates[i].strongest = (Row){source->frequency_hz, source->orbit, .significance = -1,
                                   .n_harmonics = MAX(source->n_harmonics, 1)};
    }
    for (size_t i = 0; i < self->n_inputs; i++) {
        const RowList *rows = &self->inputs[i].result.rows;
        for (size_t r = 0; r < rows->count; r++) {
            Row *strongest = &fates[list->source_of_row[i * MAX_ROWS + r]].strongest;
            if (rows->rows[r].significance > strongest->significance)
                *strongest = rows->rows[r];
        }
    }
}

/* The best leader that has no rank yet, or NULL. */
static Sighting *next_leader(const Merging *self)
{
    Sighting *best = NULL;
    for (Sighting *leader = self->sightings; leader < self->sightings + self->count; leader++)
        if (!leader->is_settled && (!best || outranks(&leader->source, &best->source)))
            best = leader;
    return best;
}

/* Fills `sources` with the leaders and the sources that stay, in order. Returns their number. */
static uint32_t interleave(Source *sources, Fate *fates, const SourceList *list,
                           const Merging *self)
{
    uint32_t count = 0;
    Sighting *next = next_leader(self);
    for (size_t i = 0; i <= list->count; i++) {
        const Source *old = i < list->count ? &list->sources[i] : NULL;
        if (old && fates[i].owner)
            continue;
        for (; next && (!old || outranks(&next->source, old)); next = next_leader(self)) {
            sources[next->rank = count++] = next->source;
            next->is_settled = true;
        }
        if (old)
            sources[fates[i].rank = count++] = *old;
    }
    for (size_t i = 0; i < list->count; i++)
        if (fates[i].owner)
            fates[i].rank = fates[i].owner->rank;
    return count;
}

/* Takes over `sources`, which has room for the new list. */
static void rebuild(SourceList *list, const Merging *self, Source *sources, Fate *fates)
{
    find_strongest_rows(fates, list, self);
    for (size_t i = 0; i < list->count; i++) {
        Sighting *owner = owner_of(self, &list->sources[i], &fates[i].strongest);
        if (owner)
            absorb(&owner->source, &list->sources[i], owner->duration_s);
        fates[i].owner = owner;
    }
    list->count = interleave(sources, fates, list, self);
    free(list->sources);
    list->sources = sources;
    for (size_t i = 0; i < self->n_inputs; i++) {
        uint32_t *entries = list->source_of_row + i * MAX_ROWS;
        for (size_t row = 0; row < self->inputs[i].result.rows.count; row++)
            entries[row] = fates[entries[row]].rank;
    }
}

/* Leaves only the leaders among the sightings. */
static void join_series(Merging *self, double n_trials)
{
    for (size_t i = 0; i < self->n_inputs; i++) {
        const ResultFacts *facts = &self->inputs[i].result.facts;
        self->has_dm_above_zero |= facts->dm_pc_cm3 >= ZERO_DM_PC_CM3;
        for (size_t p = 0; p < self->found[i].count; p++)
            self->sightings[self->count++] =
                (Sighting){&self->found[i].pulsars[p], i, .duration_s = facts->duration_s};
    }
    qsort(self->sightings, self->count, sizeof *self->sightings, by_falling_snr);
    size_t n_leaders = 0;
    for (Sighting *leader = self->sightings; leader < self->sightings + self->count; leader++) {
        if (!leader->is_settled) {
            gather(self, leader, n_trials);
            self->sightings[n_leaders++] = *leader;
        }
    }
    self->count = n_leaders;
}

Status slow_merge(SourceList *list, const SiftInput *inputs, const SlowList *found, size_t n_inputs,
                  double n_trials, Error *err)
{
    size_t n_found = 0;
    for (size_t i = 0; i < n_inputs; i++)
        n_found += found[i].count;
    if (n_found == 0)
        return STATUS_OK;
    Merging self = {allocate(n_found, sizeof(Sighting), err), .inputs = inputs, .found = found,
                    .n_inputs = n_inputs};
    Fate *fates = allocate(list->count, sizeof *fates, err);
    Source *sources =
        self.sightings && fates ? allocate(list->count + n_found, sizeof *sources, err) : NULL;
    if (sources) {
        join_series(&self, n_trials);
        rebuild(list, &self, sources, fates);
    }
    free(self.sightings);
    free(fates);
    return sources ? STATUS_OK : STATUS_NO_MEMORY;
}
