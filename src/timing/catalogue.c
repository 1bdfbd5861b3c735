#include "timing/catalogue.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/folder.h"
#include "os/path.h"
#include "timing/par_file.h"
#include "timing/par_terms.h"

#include <erfa.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_COLUMNS = 512 };

/* Shares of the frequency: for an orbit of unknown size, for spin-down at an unknown rate, and for
 * glitches and timing noise. The last also get a share of all the spin-down since the epoch. */
static const double ANY_ORBIT = 2e-3, ANY_SPIN_DOWN = 1e-4, ANY_GLITCH = 5e-6,
                    SPIN_DOWN_DOUBT = 0.1;
static const double DIGITS_OF_DOUBT = 5, MAX_POSITION_ERROR_RAD = 2 * PI / 180;

typedef struct {
    Catalogue *catalogue;
    const Caller *caller;
    const char *path;
    ParTerms terms; /* Of the entry under way. */
    /* Of a table. They point into its text. */
    char *titles[MAX_COLUMNS];
    size_t n_titles;
    char separator;
} Reading;

static Status finish_entry(Reading *reading, Error *err)
{
    ParTerms terms = reading->terms;
    const TimingModel *model = &terms.model;
    reading->terms = (ParTerms){.is_rough = true};
    if (!*model->name && !terms.has_longitude && model->spin[0] == 0)
        return STATUS_OK;
    TRY(par_terms_finish(&terms, err));
    if (!*model->name || !model->has_position || model->is_topocentric) {
        log_line(reading->caller, LOG_WARN, "%s: %s is left out, as it %s", reading->path,
                 *model->name ? model->name : "a pulsar",
                 model->is_topocentric ? "is topocentric" : "lacks a name or a position");
        return STATUS_OK;
    }
    Catalogue *catalogue = reading->catalogue;
    KnownPulsar *pulsars = grow_array(catalogue->pulsars, &catalogue->capacity,
                                      catalogue->count + 1, sizeof *pulsars, err);
    if (!pulsars)
        return STATUS_NO_MEMORY;
    catalogue->pulsars = pulsars;
    const double speed = timing_orbit_speed(&model->orbit);
    const bool is_binary = terms.is_binary || model->orbit.rates[0] > 0;
    const bool has_rate = terms.has_spin_rate && model->spin[1] != 0 && model->spin_mjd != 0;
    KnownPulsar *pulsar = &pulsars[catalogue->count++];
    *pulsar = (KnownPulsar){
        .position_error_rad = fmin(terms.position_error_deg * PI / 180, MAX_POSITION_ERROR_RAD),
        .dm_pc_cm3 = model->has_dm ? (double)model->dm[0] : NAN,
        .spin_hz = (double)model->spin[0],
        .spin_mjd = (double)model->spin_mjd,
        .spin_rate_hz_per_s = has_rate ? (double)model->spin[1] : 0,
        .relative_spread = fmin(DIGITS_OF_DOUBT * terms.relative_spin_error, 0.02) +
                           (has_rate ? ANY_GLITCH : ANY_SPIN_DOWN) +
                           (speed > 0 && speed < 1 ? 1.1 * speed : is_binary * ANY_ORBIT),
        .is_binary = is_binary};
    memcpy(pulsar->name, model->name, sizeof pulsar->name);
    timing_direction(pulsar->direction, model, (double)model->spin_mjd);
    catalogue->largest_error_rad = fmax(catalogue->largest_error_rad, pulsar->position_error_rad);
    return STATUS_OK;
}

static size_t split_fields(char **fields, char *line, char separator)
{
    size_t count = 0;
    for (bool has_more = true; has_more && count < MAX_COLUMNS;) {
        char *start = line, *end = line;
        for (bool is_quoted = false; *line && (is_quoted || *line != separator); line++) {
            is_quoted ^= *line == '"';
            if (*line != '"')
                *end++ = *line;
        }
        has_more = *line++ != '\0';
        *end = '\0';
        fields[count++] = text_trim(start);
    }
    return count;
}

static bool mentions(const char *line, const char *word)
{
    while (*line && strncasecmp(line, word, strlen(word)) != 0)
        line++;
    return *line;
}

/* A table's titles stand on one line, which may start like a comment. */
static bool take_titles(Reading *reading, char *line)
{
    const char *separator = strpbrk(line, ";,\t");
    if (!separator || !(mentions(line, "PSRJ") || mentions(line, "NAME")) ||
        !(mentions(line, "DECJ") || mentions(line, "ELAT")))
        return false;
    reading->separator = *separator;
    reading->n_titles = split_fields(reading->titles, line, *separator);
    return true;
}

/* Untitled columns hold the errors and references of the one before them. */
static Status take_row(Reading *reading, char *line, Error *err)
{
    char *fields[MAX_COLUMNS];
    const size_t n_fields = split_fields(fields, line, reading->separator);
    const size_t count = MIN(n_fields, reading->n_titles);
    for (size_t i = 0; i < count && *fields[0] != '#'; i++) {
        const bool is_unit = *fields[i] == '(',
                   has_error = i + 1 < count && !*reading->titles[i + 1];
        if (*reading->titles[i] && *fields[i] && strcmp(fields[i], "*") != 0 && !is_unit &&
            strcasecmp(reading->titles[i], "PSR") != 0) /* The first word of "PSR TYPE". */
            TRY(par_terms_take(&reading->terms, reading->titles[i], fields[i],
                               has_error ? fields[i + 1] : "", err));
    }
    return finish_entry(reading, err);
}

static Status take_line(void *context, char *line, Error *err)
{
    Reading *reading = context;
    if (reading->n_titles > 0)
        return take_row(reading, line, err);
    if (*line == '@')
        return finish_entry(reading, err);
    if (!*reading->terms.model.name && take_titles(reading, line))
        return STATUS_OK;
    return par_terms_take_line(&reading->terms, line, err);
}

static Status read_file(Reading *reading, const char *path, Error *err)
{
    *reading = (Reading){reading->catalogue, reading->caller, .path = path, .terms.is_rough = true};
    TRY(par_file_visit_lines(path, take_line, reading, err));
    const Status status = finish_entry(reading, err);
    return status == STATUS_BAD_VALUE ? fail(err, status, "%s: %s", path, err->text) : status;
}

static Status read_from_folder(void *reading, const char *path, Error *err)
{
    return path_has_extension(path, ".par") ? read_file(reading, path, err) : STATUS_OK;
}

static int compare_pulsars(const void *left, const void *right)
{
    const KnownPulsar *a = left, *b = right;
    const int order = COMPARE(a->direction[2], b->direction[2]);
    return order ? order : strcmp(a->name, b->name);
}

Status catalogue_read(Catalogue *catalogue, const char *path, const Caller *caller, Error *err)
{
    *catalogue = (Catalogue){0};
    Reading reading = {catalogue, .caller = caller};
    TRY(is_folder(path) ? folder_walk(path, read_from_folder, &reading, caller, err)
                        : read_file(&reading, path, err));
    if (catalogue->count == 0)
        return fail(err, STATUS_BAD_VALUE,
                    "%s: holds no pulsar with a name and a position. A catalogue is a psrcat.db, a "
                    "table with the ATNF's titles, or a folder of .par files",
                    path);
    qsort(catalogue->pulsars, catalogue->count, sizeof(KnownPulsar), compare_pulsars);
    return STATUS_OK;
}

double separation_rad(const double a[3], const double b[3])
{
    return eraSepp((double[]){a[0], a[1], a[2]}, (double[]){b[0], b[1], b[2]});
}

const KnownPulsar *catalogue_next_near(const Catalogue *catalogue, const KnownPulsar *previous,
                                       const double direction[3], double radius_rad)
{
    /* No component of a unit vector changes by more than the angle. */
    const double reach = radius_rad + catalogue->largest_error_rad;
    size_t next = previous ? (size_t)(previous - catalogue->pulsars) + 1 : 0;
    for (size_t end = catalogue->count; !previous && next < end;) {
        const size_t middle = next + (end - next) / 2;
        if (catalogue->pulsars[middle].direction[2] < direction[2] - reach)
            next = middle + 1;
        else
            end = middle;
    }
    for (; next < catalogue->count; next++) {
        const KnownPulsar *pulsar = &catalogue->pulsars[next];
        if (pulsar->direction[2] > direction[2] + reach)
            break;
        if (fabs(pulsar->direction[0] - direction[0]) <= reach &&
            separation_rad(pulsar->direction, direction) <= radius_rad + pulsar->position_error_rad)
            return pulsar;
    }
    return NULL;
}

double known_spin_hz(const KnownPulsar *pulsar, double mjd, double *spread_hz)
{
    static const double ANY_AGE_DAYS = 40 * YEAR_DAYS;
    const double change_hz =
        pulsar->spin_rate_hz_per_s * (mjd > 0 ? mjd - pulsar->spin_mjd : ANY_AGE_DAYS) * DAY_S;
    *spread_hz = pulsar->relative_spread * pulsar->spin_hz +
                 fabs(change_hz) * (mjd > 0 ? SPIN_DOWN_DOUBT : 1);
    return pulsar->spin_hz + (mjd > 0 ? change_hz : 0);
}

void catalogue_free(Catalogue *catalogue)
{
    free(catalogue->pulsars);
    *catalogue = (Catalogue){0};
}
