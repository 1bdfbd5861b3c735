#ifndef PERIASTRON_SLOW_TURNS_H
#define PERIASTRON_SLOW_TURNS_H

#include "slow/pulse.h"
#include "slow/white_series.h"

/* To each side of its peak. */
#define PULSE_REACH_WIDTHS 1.5

/* What the single pulses of a train say of it. */
typedef struct {
    /* Of its strength, without bursts. Any two or three of those line up at some period. */
    double steady_share;
    double burst_limit; /* The S/N above which one pulse counts as a burst. */
    bool varies;        /* By more than the noise. */
    bool alternates;    /* Every other pulse is weaker, so it is an interpulse. */
} TurnFacts;

Status turns_examine(TurnFacts *facts, const PulseGuess *pulse, const WhiteSeries *white,
                     Error *err);

/* Zeroes the samples of each pulse whose S/N is above least_snr, and leaves the spectrum stale.
 * True if there was one. */
bool turns_blank(const PulseGuess *pulse, double least_snr, WhiteSeries *white);

/* Sets is_marked for the samples of all the pulses. */
void turns_mark(bool *is_marked, const PulseGuess *pulse, const WhiteSeries *white);

/* Moves the peak to the phase that varies most, once the mean pulse has been subtracted. True if
 * that is more than noise, as at an interpulse. */
bool turns_move_to_varying(PulseGuess *pulse, const WhiteSeries *white);

#endif
