#include "fold/outward_fit.h"

#include "model/circular.h"

#include <math.h>

/* The first run of slices is tried at these parts of the whole. A short one lies within the while
 * that a poor orbit follows, and a long one holds more of a faint pulsar. */
static const uint32_t FIRST_RUN_PARTS[] = {8, 16};
/* A run grows at each end by this part of itself, over which its fit still predicts the pulses. */
enum { MARGIN_PARTS = 8, FEWEST_RUN_SLICES = 4 };

static ProfileRun strongest_run(const ProfileStack *slices, const double *turns, uint32_t count,
                                uint32_t n_harmonics)
{
    ProfileRun best = {0, count};
    double best_score = -INFINITY;
    for (ProfileRun run = best; run.first + count <= slices->n_profiles; run.first++) {
        const double score = fold_score_part(slices, turns, run, n_harmonics).score;
        if (score > best_score) {
            best_score = score;
            best = run;
        }
    }
    return best;
}

static ProfileRun grown(ProfileRun run, uint32_t n_slices)
{
    const uint32_t margin = MAX(run.count / MARGIN_PARTS, 1);
    const uint32_t first = run.first - MIN(run.first, margin);
    return (ProfileRun){first, MIN(run.first + run.count + margin, n_slices) - first};
}

static void grow_from(OrbitFit fit, ProfileRun run, SpinModel *model)
{
    const uint32_t n_slices = fit.cube->n_slices;
    fit.starts_close = true;
    do {
        fit.run = run;
        /* The true period may be far from the lobe's, so no period is favoured for long. */
        if (spin_model_has_orbit(model))
            fit.home_period_s = circle_of(&model->orbit).period_s;
        orbit_fit_model(&fit, model, 0, true);
        run = grown(run, n_slices);
    } while (fit.run.count < n_slices);
}

bool outward_fit_model(const OrbitFit *whole, SpinModel *model)
{
    const SpinModel lobe = *model;
    double turns[MAX_FOLD_SLICES] = {0};
    fold_slice_turns(turns, whole->cube, &lobe);
    if (!spin_model_has_orbit(&lobe) || !fold_pulses_stray(whole->slices, turns))
        return false;
    const FoldScore start = fold_score(whole->slices, turns);
    double best_gain = 0;
    for (size_t i = 0; i < COUNT_OF(FIRST_RUN_PARTS); i++) {
        const uint32_t count = whole->cube->n_slices / FIRST_RUN_PARTS[i];
        if (count < FEWEST_RUN_SLICES)
            continue;
        const ProfileRun run = strongest_run(whole->slices, turns, count, 2 * start.n_harmonics);
        SpinModel grown_model = lobe;
        double grown_turns[MAX_FOLD_SLICES] = {0};
        grow_from(*whole, run, &grown_model);
        fold_slice_turns(grown_turns, whole->cube, &grown_model);
        const double gain = fold_score(whole->slices, grown_turns).score - start.score;
        if (gain > best_gain && spin_model_has_orbit(&grown_model) &&
            gain >= ORBIT_GAIN_NEEDED * fold_phase_scatter(whole->slices, grown_turns)) {
            best_gain = gain;
            *model = grown_model;
        }
    }
    return best_gain > 0;
}
