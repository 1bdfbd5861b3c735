#include "fold/arrivals.h"

#include "fold/ephemeris.h"

#include <math.h>

/* In one slice and band, a pulse adds little from this harmonic on. */
enum { FIRST_NOISE_HARMONIC = 17 };

typedef struct {
    uint32_t first, end;
} Span;

/* The profiles of some slices and bands together. */
typedef struct {
    double complex harmonics[N_PROFILE_HARMONICS];
    double noise;  /* In any unit. Masking leaves some parts with less than others. */
    FoldBand band; /* The mean of those that are not masked. */
} Piece;

static Piece piece_of(const FoldParts *parts, Span slices, Span bands)
{
    Piece piece = {0};
    double n_live = 0, delays_s = 0, inverse_squares = 0;
    for (uint32_t slice = slices.first; slice < slices.end; slice++) {
        for (uint32_t band = bands.first; band < bands.end; band++) {
            double complex harmonics[N_PROFILE_HARMONICS];
            profile_harmonics(harmonics, parts->profiles[slice][band]);
            double noise = 0;
            for (size_t h = 0; h < N_PROFILE_HARMONICS; h++) {
                piece.harmonics[h] += harmonics[h];
                noise +=
                    h + 1 >= FIRST_NOISE_HARMONIC ? creal(harmonics[h] * conj(harmonics[h])) : 0;
            }
            piece.noise += noise;
            if (noise > 0 && parts->bands[band].mhz > 0) {
                n_live++;
                delays_s += parts->bands[band].delay_s;
                inverse_squares += pow(parts->bands[band].mhz, -2);
            }
        }
    }
    piece.band = n_live > 0 ? (FoldBand){sqrt(n_live / inverse_squares), delays_s / n_live}
                            : parts->bands[bands.first];
    return piece;
}

static Piece whole_of(const FoldParts *parts)
{
    return piece_of(parts, (Span){0, parts->n_slices}, (Span){0, parts->n_bands});
}

static Span span_of(uint32_t index, uint32_t n_spans, uint32_t count)
{
    return (Span){index * count / n_spans, (index + 1) * count / n_spans};
}

/* Where the arrivals are said to be taken. */
typedef struct {
    Sightline line;
    const char *name;
    double rate; /* If not 0, they are barycentred here, since timing programs lack the site. */
} Place;

static Place write_place(FILE *stream, const FoldJob *job)
{
    Place place = {.name = "@"};
    const unsigned lacks = sightline_make(&place.line, &job->observation);
    if (job->predictor && job->predictor->model->has_position)
        timing_direction(place.line.direction, job->predictor->model,
                         mjd_to_days(place.line.start));
    place.line.start = fold_start(job);
    if (job->observation.barycentred) {
        fputs("C The data had been barycentred.\n", stream);
    } else if (place.line.site.name && !(lacks & LACKS_DATE)) {
        place.name = place.line.site.name;
    } else if (!(lacks & (job->predictor ? LACKS_SITE | LACKS_DATE : ~0U))) {
        place.rate = barycentre_rate(&place.line, observation_duration_s(&job->observation));
        fputs("C Barycentred here, for a site without a name. Do not fit the position.\n", stream);
    } else {
        fputs(
            "C TOPOCENTRIC: they cannot be barycentred, and fit only the topocentric ephemeris.\n",
            stream);
    }
    if (job->observation.start.day == 0)
        fprintf(stream, "C The data have no date: their first sample is put at MJD %d.\n",
                place.line.start.day);
    return place;
}

static void write_arrival(FILE *stream, const FoldJob *job, const Place *place, Pulse pulse,
                          FoldBand band, ShapeMatch match)
{
    const double time_s = pulse.time_s + match.turns * pulse.period_s + band.delay_s;
    const Mjd date =
        place->rate > 0
            ? mjd_add_seconds(place->line.start, time_s + barycentre_delay_s(&place->line, time_s))
            : sightline_date(&place->line, time_s);
    char text[MJD_TEXT_BYTES], name[OBSERVATION_TEXT_SIZE];
    /* Readers tell comments, commands and older formats by how a line starts. */
    fprintf(stream, "%spsr_%s_%.5f %.6f %s %.3f %s -snr %.1f\n",
            match.signal_to_noise >= LEAST_ARRIVAL_SNR ? "" : "C ", fold_source_word(name, job),
            mjd_to_days(place->line.start), place->rate > 0 ? band.mhz / place->rate : band.mhz,
            mjd_format(text, date), fmax(1e6 * match.error_turns * pulse.period_s, 1e-3),
            place->name, match.signal_to_noise);
}

size_t arrivals_write(FILE *stream, const FoldJob *job, const ArrivalRequest *request)
{
    const FoldParts *parts = job->parts;
    const Piece whole = whole_of(parts);
    PulseShape fitted;
    if (!request->shape)
        pulse_shape_fit(&fitted, whole.harmonics);
    fprintf(stream,
            "FORMAT 1\nC Timed by Periastron against %s. Those below S/N %g are comments.\n",
            request->shape ? "a given profile" : "a Gaussian", LEAST_ARRIVAL_SNR);
    const Place place = write_place(stream, job);
    const uint32_t n_times = MIN(request->n_times, parts->n_slices),
                   n_bands = MIN(request->n_bands, parts->n_bands);
    size_t n_good = 0;
    for (uint32_t time = 0; time < n_times; time++) {
        const Span slices = span_of(time, n_times, parts->n_slices);
        for (uint32_t band = 0; band < n_bands; band++) {
            const Piece piece = piece_of(parts, slices, span_of(band, n_bands, parts->n_bands));
            const ShapeMatch match =
                pulse_shape_match(request->shape ? request->shape : &fitted, piece.harmonics,
                                  whole.noise > 0 ? piece.noise / whole.noise : 0);
            write_arrival(stream, job, &place, parts->pulses[slices.first + slices.end], piece.band,
                          match);
            n_good += match.signal_to_noise >= LEAST_ARRIVAL_SNR;
        }
    }
    return n_good;
}

void fold_profile_write(FILE *stream, const FoldJob *job)
{
    Piece whole = whole_of(job->parts);
    for (size_t h = job->fit.n_harmonics; h < N_PROFILE_HARMONICS; h++)
        whole.harmonics[h] = 0;
    float profile[FOLD_BINS];
    profile_from_harmonics(profile, whole.harmonics);
    profile_turn(profile, profile, -job->fit.peak_turns);
    fprintf(stream, "# Folded by Periastron: S/N %.1f. Bin, and intensity in units of its noise.\n",
            job->fit.signal_to_noise);
    for (size_t bin = 0; bin < FOLD_BINS; bin++)
        fprintf(stream, "%zu %.6g\n", bin, profile[bin] * sqrt(FOLD_BINS / 2.0));
}
