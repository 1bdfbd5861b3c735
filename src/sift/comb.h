#ifndef PERIASTRON_SIFT_COMB_H
#define PERIASTRON_SIFT_COMB_H

#include "formats/result_file.h"

/* Which rows a signal can give rise to. A row adds up power at multiples of its frequency, along
 * the Doppler track of its orbit, and so picks up any harmonic whose own track comes near. */

enum { TRACK_POINTS = 7 };

/* Copies of a pulsar that no template fits can lie this far apart, relative to its frequency. */
#define DOPPLER_WINDOW 5e-4
/* From one side of the tightest known orbits to the other, a frequency changes by this share. */
#define ORBIT_WINDOW 2.5e-3
/* Mains and motors wander by up to this share of their frequency. */
#define WANDER 5e-3

/* A row, as the observation saw it. */
typedef struct {
    double frequency_hz;
    double mean_hz;            /* Doppler shift included. */
    float track[TRACK_POINTS]; /* The frequency over mean_hz, less 1, from start to end. */
    float sweep;               /* The largest of those in size. */
    uint32_t n_harmonics;
    double sum, excess; /* The excess is what noise does not give on average. */
    double significance;
    /* Orders rows as a result does. A saturated row holds the sum of best power, not of best
     * significance, so only its power can be compared. */
    double rank;
} Tone;

/* What was searched, with guesses for what the result does not say. */
typedef struct {
    double duration_s, bin_hz;
    double n_sums; /* Harmonic sums tried: each is a chance for noise. */
    bool is_guessed;
} SearchScope;

/* The fundamental is the head row's frequency times up / down. */
typedef struct {
    uint8_t up, down;
} Ratio;

/* The harmonics of a source, as strong as its head row lets them be. */
typedef struct {
    Tone head;
    double scale;      /* The fundamental over the head's frequency. */
    double even_share; /* Of the head's excess, that any strong harmonic may hold. */
    double n_strong;   /* Later harmonics fade fast. */
    bool is_notable;
} Comb;

SearchScope search_scope(const Result *result);

/* Noise gives a row of this significance in at most one in ten such searches. */
double notable_significance(double n_sums);

/* Minus log10 of the chance that n_terms noise powers add up to more. Never saturates. */
double terms_significance(double sum, uint32_t n_terms);

Tone tone_make(const Row *row, const SearchScope *scope);

/* Whether harmonic `a_harmonic` of one tone and `b_harmonic` of the other follow one track. */
bool tones_agree(const Tone *a, uint32_t a_harmonic, const Tone *b, uint32_t b_harmonic,
                 const SearchScope *scope);

Comb comb_make(const Tone *head, Ratio ratio, const SearchScope *scope);

/* How far from the fundamental, in Hz, a Doppler-shifted copy of it may lie. */
double comb_reach_hz(const Comb *comb, const SearchScope *scope);

/* Whether the tone owes a good part of its power to the comb, and is not notable without it. */
bool comb_explains(const Comb *comb, const Tone *tone, const SearchScope *scope);

/* Whether one of the tone's harmonics lies right on one of the comb's strong ones. */
bool comb_meets(const Comb *comb, const Tone *tone, const SearchScope *scope);

#endif
