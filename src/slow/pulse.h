#ifndef PERIASTRON_SLOW_PULSE_H
#define PERIASTRON_SLOW_PULSE_H

/* A train of like pulses in a series. All times are in its samples. */
typedef struct {
    double period;
    double peak;  /* Of any one pulse. */
    double width; /* At half height. */
    double snr;
} PulseGuess;

#endif
