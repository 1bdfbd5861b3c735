#include "staged/circle_fit.h"

#include "model/circular.h"

#include <math.h>

/* The angle that the orbit turns through in the series is tried between these. */
#define LEAST_ANGLE_RAD 0.01
#define GREATEST_ANGLE_RAD 16.0
/* An orbit this fast, in units of c, counts as much against a fit as an error of one sigma. */
#define USUAL_SPEED 4e-4

/* Each e-fold of the mean Doppler shift beyond this counts twice as much. */
#define SMALL_SHIFT 2e-6

enum { N_NODES = 32, N_ANGLES = 64, N_ZOOMS = 4, ZOOM = 6 };

/* A pulse whose phase is `turned` of the whole span's arrives `early` before an even pace would
 * bring it. Both are in durations, and `turned` counts from the middle. */
typedef struct {
    double turned[N_NODES], early[N_NODES];
    double error;
} Nodes;

/* early = offset + slope * turned + sine * sin(angle * turned) + cosine * cos(angle * turned). That
 * is exact for a delay that is taken at the time of emission. */
typedef struct {
    double angle_rad, offset, slope, sine, cosine, cost;
} Fit;

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (size_t j = 0; j < N_NODES; j++)
        sum += a[j] * b[j];
    return sum;
}

static Fit fit_at(const Nodes *nodes, double angle_rad)
{
    enum { OFFSET, SLOPE, COSINE, SINE, WANTED, N_COLUMNS };
    double columns[N_COLUMNS][N_NODES], parts[N_COLUMNS][N_COLUMNS], values[WANTED];
    for (size_t j = 0; j < N_NODES; j++) {
        columns[OFFSET][j] = 1;
        columns[SLOPE][j] = nodes->turned[j];
        columns[COSINE][j] = cos(angle_rad * nodes->turned[j]);
        columns[SINE][j] = sin(angle_rad * nodes->turned[j]);
        columns[WANTED][j] = nodes->early[j];
    }
    /* Gram and Schmidt's method, since a short arc's columns are nearly alike. */
    for (size_t a = 0; a < WANTED; a++)
        for (size_t b = a + 1; b < N_COLUMNS; b++) {
            parts[a][b] = dot(columns[a], columns[b]) / dot(columns[a], columns[a]);
            for (size_t j = 0; j < N_NODES; j++)
                columns[b][j] -= parts[a][b] * columns[a][j];
        }
    for (size_t a = WANTED; a-- > 0;) {
        values[a] = parts[a][WANTED];
        for (size_t b = a + 1; b < WANTED; b++)
            values[a] -= parts[a][b] * values[b];
    }
    const double speed = hypot(values[SINE], values[COSINE]) * angle_rad;
    const double misfit = dot(columns[WANTED], columns[WANTED]) / N_NODES / pow(nodes->error, 2);
    return (Fit){angle_rad,
                 values[OFFSET],
                 values[SLOPE],
                 values[SINE],
                 values[COSINE],
                 misfit + pow(speed / USUAL_SPEED, 2) + log(angle_rad) +
                     log1p(pow(values[SLOPE] / SMALL_SHIFT, 2))};
}

static Fit best_fit(const Nodes *nodes)
{
    double step = log(GREATEST_ANGLE_RAD / LEAST_ANGLE_RAD) / N_ANGLES;
    Fit best = fit_at(nodes, LEAST_ANGLE_RAD);
    for (int i = 1; i <= N_ANGLES; i++) {
        const Fit fit = fit_at(nodes, LEAST_ANGLE_RAD * exp(i * step));
        best = fit.cost < best.cost ? fit : best;
    }
    for (int zoom = 0; zoom < N_ZOOMS; zoom++) {
        const double middle_rad = best.angle_rad;
        step /= ZOOM;
        for (int i = 1 - ZOOM; i < ZOOM; i++) {
            const Fit fit = fit_at(nodes, middle_rad * exp(i * step));
            best = fit.cost < best.cost - 1e-3 ? fit : best;
        }
    }
    return best;
}

/* To eight decimals, which no machine's rounding reaches. */
static double tidy_hz(double frequency_hz)
{
    return round(frequency_hz * 1e8) / 1e8;
}

/* Of the pulse that arrives at this time. */
static double turned_at(const Fit *fit, double arrival)
{
    double turned = arrival;
    for (int round = 0; round < 8; round++)
        turned = (arrival + fit->offset + fit->sine * sin(fit->angle_rad * turned) +
                  fit->cosine * cos(fit->angle_rad * turned)) /
                 (1 - fit->slope);
    return turned;
}

void fit_circle(double *spin_hz, Template *orbit, const Verdict *verdict, double series_s)
{
    Track bend = verdict->track;
    const double duration_s = series_s * bend.span;
    const double mean_bin = track_mean_bin(&bend) * bend.span, whole_rad = 2 * PI * mean_bin;
    *spin_hz = tidy_hz(mean_bin / duration_s);
    *orbit = circular_template(1000, 0, 0);
    if (verdict->n_orders == 1 || mean_bin < 1)
        return;
    bend.orders_rad[0] = 0;
    Nodes nodes = {.error = verdict->phase_error_rad / whole_rad};
    for (size_t j = 0; j < N_NODES; j++) {
        const double share = ((double)j + 0.5) / N_NODES;
        nodes.early[j] = track_phase_rad(&bend, share) / whole_rad;
        nodes.turned[j] = share - 0.5 + nodes.early[j];
    }
    const Fit fit = best_fit(&nodes);
    const double pace = 1 - fit.slope; /* Seconds at the pulsar, for each of the even pace. */
    const double radius = hypot(fit.sine, fit.cosine);
    if (radius * fit.angle_rad > 0.04)
        return;
    const double phase_rad = fit.angle_rad * turned_at(&fit, -0.5 - bend.start / bend.span) +
                             atan2(fit.cosine, fit.sine);
    *spin_hz = tidy_hz(mean_bin / (pace * duration_s));

    const double wrapped_rad = phase_rad - 2 * PI * floor(phase_rad / (2 * PI));
    *orbit = circular_template(2 * PI * pace * duration_s / fit.angle_rad, radius * duration_s,
                               wrapped_rad);
}
