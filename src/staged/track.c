#include "staged/track.h"

#include "staged/legendre.h"

Track track_of_finalist(const Finalist *finalist, const StagedPlan *plan)
{
    const Survivor *survivor = &finalist->survivor;
    const double n_points = plan->channels.n_points, span = finalist->n_points / n_points;
    Track track = {
        {survivor_bin(survivor) * BIN_RAD * span}, survivor->first_point / n_points, span};
    for (size_t n = 0; n < N_TERMS; n++)
        track.orders_rad[n + 1] = survivor->terms[n] * TERM_UNIT_RAD;
    return track;
}

Track track_times(const Track *track, double factor)
{
    Track scaled = *track;
    for (size_t n = 0; n < N_ORDERS; n++)
        scaled.orders_rad[n] = track->orders_rad[n] * factor;
    return scaled;
}

double track_phase_rad(const Track *track, double share)
{
    const Legendre basis = legendre_at(2 * share - 1);
    return legendre_sum(track->orders_rad, basis.values);
}

double track_bin(const Track *track, double share)
{
    const Legendre basis = legendre_at(2 * share - 1);
    return legendre_sum(track->orders_rad, basis.slopes) / (PI * track->span);
}
