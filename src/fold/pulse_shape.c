#include "fold/pulse_shape.h"

#include "base/memory.h"
#include "base/parse.h"
#include "formats/text_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_BINS = 8, MOST_BINS = 1 << 16, N_WIDTHS = 128 };
static const double NARROWEST_TURNS = 0.01, WIDEST_TURNS = 0.6;

typedef struct {
    double *values;
    size_t count, capacity;
    double last_bin;
} ShapeFile;

static Status take_line(void *context, char *line, size_t line_number, Error *err)
{
    (void)line_number;
    ShapeFile *file = context;
    double bin = NAN, value = NAN;
    char *rest;
    line[strcspn(line, "#")] = '\0';
    for (char *word = strtok_r(line, " \t,;\"", &rest); word;
         word = strtok_r(NULL, " \t,;\"", &rest)) {
        const char *end;
        bin = value;
        value = parse_leading_real(word, &end);
        if (*end || !(fabs(value) < 1e100))
            return file->count == 0 ? STATUS_OK /* A title. */
                                    : fail(err, STATUS_BAD_VALUE, "'%.40s' is not a number", word);
    }
    if (file->count > 0 && !(isnan(bin) && isnan(file->last_bin)) && bin != file->last_bin + 1)
        return fail(err, STATUS_BAD_VALUE,
                    "a profile has one value a line, with a decimal point, and before it at most "
                    "numbers that end with the bin's");
    if (file->count == MOST_BINS)
        return fail(err, STATUS_BAD_VALUE, "more than the limit of %d bins", MOST_BINS);
    double *values =
        grow_array(file->values, &file->capacity, file->count + 1, sizeof *values, err);
    if (!values)
        return STATUS_NO_MEMORY;
    file->values = values;
    file->last_bin = bin;
    values[file->count++] = value;
    return STATUS_OK;
}

static Status transform(PulseShape *shape, const ShapeFile *file, const char *path, Error *err)
{
    if (file->count < FEWEST_BINS)
        return fail(err, STATUS_BAD_VALUE, "%s: a profile needs %d bins or more, not %zu", path,
                    FEWEST_BINS, file->count);
    *shape = (PulseShape){0};
    double largest = 0;
    for (size_t h = 1; h <= N_PROFILE_HARMONICS && 2 * h < file->count; h++) {
        for (size_t bin = 0; bin < file->count; bin++)
            shape->harmonics[h - 1] += (file->values[bin] - file->values[0]) *
                                       cexp(-2 * PI * (double)(h * bin) / (double)file->count * I);
        largest = fmax(largest, cabs(shape->harmonics[h - 1]));
    }
    if (largest == 0)
        return fail(err, STATUS_BAD_VALUE, "%s: the profile is flat", path);
    for (size_t h = 0; h < N_PROFILE_HARMONICS; h++)
        shape->harmonics[h] /= largest;
    return STATUS_OK;
}

Status pulse_shape_read(PulseShape *shape, const char *path, const Caller *caller, Error *err)
{
    ShapeFile file = {0};
    Status status = text_table_read_lines(&(TextTable){path, STATUS_FILE, caller, .context = &file},
                                          take_line, err);
    if (status == STATUS_OK)
        status = transform(shape, &file, path, err);
    free(file.values);
    return status;
}

void pulse_shape_fit(PulseShape *shape, const double complex *harmonics)
{
    double best = -INFINITY;
    for (int step = 0; step < N_WIDTHS; step++) {
        const double width_turns =
            NARROWEST_TURNS * pow(WIDEST_TURNS / NARROWEST_TURNS, step / (N_WIDTHS - 1.0));
        PulseShape trial;
        for (int h = 1; h <= N_PROFILE_HARMONICS; h++)
            trial.harmonics[h - 1] = exp(-pow(PI * h * width_turns, 2) / (4 * log(2)));
        const double strength = pulse_shape_match(&trial, harmonics, 1).signal_to_noise;
        if (strength > best) {
            best = strength;
            *shape = trial;
        }
    }
}

/* Of the cross-correlation at a shift: its value and first two derivatives by the angle. */
static void correlate(double sums[3], const double complex *products, double turns)
{
    const double complex step = cexp(2 * PI * turns * I);
    double complex rotor = 1;
    sums[0] = sums[1] = sums[2] = 0;
    for (int h = 1; h <= N_PROFILE_HARMONICS; h++) {
        const double complex term = products[h - 1] * (rotor *= step);
        sums[0] += creal(term);
        sums[1] -= h * cimag(term);
        sums[2] -= h * h * creal(term);
    }
}

/* The error is the noise in the correlation's slope over its curvature, which holds even for a
 * shape that is not quite the pulse's. */
ShapeMatch pulse_shape_match(const PulseShape *shape, const double complex *harmonics,
                             double variance)
{
    double complex products[N_PROFILE_HARMONICS];
    double power = 0, sharpness = 0, sums[3];
    for (int h = 1; h <= N_PROFILE_HARMONICS; h++) {
        products[h - 1] = harmonics[h - 1] * conj(shape->harmonics[h - 1]);
        power += pow(cabs(shape->harmonics[h - 1]), 2);
        sharpness += pow(h * cabs(shape->harmonics[h - 1]), 2);
    }
    float correlation[FOLD_BINS];
    profile_from_harmonics(correlation, products);
    size_t peak = 0;
    for (size_t bin = 0; bin < FOLD_BINS; bin++)
        peak = correlation[bin] > correlation[peak] ? bin : peak;
    double turns = (double)peak / FOLD_BINS;
    for (int step = 0; step < 6; step++) {
        correlate(sums, products, turns);
        if (sums[2] < 0)
            turns -= fmax(fmin(sums[1] / sums[2] / (2 * PI), 0.5 / FOLD_BINS), -0.5 / FOLD_BINS);
    }
    if (!(sums[2] < 0 && variance > 0))
        return (ShapeMatch){.error_turns = 0.5};
    return (ShapeMatch){remainder(turns, 1),
                        fmin(sqrt(variance * sharpness) / (2 * PI * -sums[2]), 0.5),
                        sums[0] / sqrt(variance * power)};
}
