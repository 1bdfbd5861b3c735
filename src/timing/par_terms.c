#include "timing/par_terms.h"

#include "base/parse.h"
#include "os/thread.h"
#include "telescope/observation.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_WORD_BYTES = 64 };

typedef struct {
    const char *name;
    size_t offset;
    size_t
        n_numbered; /* The name is followed by a number below this, which may be left out if 0. */
    bool is_tiny;   /* TEMPO gives it in units of 1e-12, which shows in its size. */
} Term;

#define OWN(member) .offset = offsetof(ParTerms, member)
#define MODEL(member) OWN(model.member)
#define ORBIT(member) MODEL(orbit.member)

static const Term TERMS[] = {
    {"F", MODEL(spin), N_SPIN_TERMS},
    {"DM", MODEL(dm), N_DM_TERMS},
    {"FB", ORBIT(rates), N_ORBIT_RATE_TERMS},
    {"P", OWN(period_s), 1},
    {"P1", OWN(period_rate)},
    {"PDOT", OWN(period_rate)},
    {"PEPOCH", MODEL(spin_mjd)},
    {"DMEPOCH", MODEL(dm_mjd)},
    {"POSEPOCH", MODEL(position_mjd)},
    {"PMRA", MODEL(eastward_mas_per_year)},
    {"PMELONG", MODEL(eastward_mas_per_year)},
    {"PMLAMBDA", MODEL(eastward_mas_per_year)},
    {"PMDEC", MODEL(northward_mas_per_year)},
    {"PMELAT", MODEL(northward_mas_per_year)},
    {"PMBETA", MODEL(northward_mas_per_year)},
    {"PB", OWN(orbit_days)},
    {"PBDOT", ORBIT(period_rate), .is_tiny = true},
    {"A1", ORBIT(radius_lt_s)},
    {"A1DOT", ORBIT(radius_rate), .is_tiny = true},
    {"XDOT", ORBIT(radius_rate), .is_tiny = true},
    {"TASC", ORBIT(node_mjd)},
    {"EPS1", ORBIT(eps1)},
    {"EPS2", ORBIT(eps2)},
    {"EPS1DOT", ORBIT(eps1_rate), .is_tiny = true},
    {"EPS2DOT", ORBIT(eps2_rate), .is_tiny = true},
    {"T0", ORBIT(periastron_mjd)},
    {"E", ORBIT(eccentricity)},
    {"ECC", ORBIT(eccentricity)},
    {"EDOT", ORBIT(eccentricity_rate), .is_tiny = true},
    {"ECCDOT", ORBIT(eccentricity_rate), .is_tiny = true},
    {"OM", ORBIT(omega_deg)},
    {"OMDOT", ORBIT(omega_deg_per_year)},
    {"GAMMA", ORBIT(gamma_s)},
    {"M2", ORBIT(companion_suns)},
    {"SINI", ORBIT(sin_inclination)},
    {"TZRMJD", MODEL(zero_mjd)},
    {"TZRFRQ", MODEL(zero_mhz)},
};

/* These describe the fit or the source, hold for one instrument, or move a pulse by microseconds.
 */
static const char HARMLESS[] =
    " START FINISH NTOA TRES NITS MODE CHI2 CHI2R DMRES DMDATA INFO NPRNT TRACK CLK CLOCK EPHEM "
    "ECL "
    "TIMEEPH T2CMETHOD DILATEFREQ PLANET_SHAPIRO CORRECT_TROPOSPHERE NE_SW SOLARN SWM SWP PX RM "
    "JUMP "
    "DMJUMP FD EFAC EQUAD ECORR T2EFAC T2EQUAD DMEFAC DMEQUAD TNEF TNEQ TNECORR TNREDAMP TNREDGAM "
    "TNREDC TNDMAMP TNDMGAM TNDMC TNSUBTRACTPOLY RNAMP RNIDX NHARMS DMXR DMXF DMXEP S W SPINDX "
    "DIST_DM DIST_A "
    "DIST_AMN DIST_AMX TAU_SC SURVEY ASSOC TYPE BINCOMP NGLT MASS_Q ";

/* Each is BT, DD or ELL1, but for terms of its own that a warning names. */
static const char ORBIT_MODELS[] = " BT BTX DD DDH DDK DDS DDGR ELL1 ELL1H ELL1K MSS T2 ";

/* Whether `list`, which has a blank at each end, holds the word. */
static bool is_among(const char *list, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = list; length > 0 && (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Also takes Fortran's 1.5D-3. */
static bool parse_long_real(long double *value, const char *text)
{
    char copy[MAX_WORD_BYTES], *end;
    if (text[strspn(text, "0123456789+-.eEdD")] || strlen(text) >= sizeof copy)
        return false;
    memcpy(copy, text, strlen(text) + 1);
    if ((end = strpbrk(copy, "dD")))
        *end = 'e';
    PlainLocale locale = plain_locale_begin();
    *value = strtold(copy, &end);
    plain_locale_end(&locale);
    return end != copy && !*end && fabsl(*value) < 1e30;
}

/* What 1 in a number's last digit is worth. */
static double last_digit(const char *text)
{
    const char *point = strchr(text, '.'), *exponent = strpbrk(text, "eEdD");
    const double n_decimals = point ? (double)strspn(point + 1, "0123456789") : 0;
    return pow(10, (exponent ? parse_leading_real(exponent + 1, NULL) : 0) - n_decimals);
}

static Status take_angle(ParTerms *terms, const char *name, const char *value, const char *error,
                         Error *err)
{
    TimingModel *model = &terms->model;
    const bool is_hours = is_among(" RAJ RA ", name),
               is_longitude = is_hours || is_among(" ELONG LAMBDA ", name),
               is_ecliptic = !is_among(" RAJ RA DECJ DEC ", name);
    double angle, unit_deg = is_hours ? 15 : 1;
    if (!sexagesimal_parse(&angle, value) || fabs(angle * unit_deg) > (is_longitude ? 360 : 90))
        return fail(err, STATUS_BAD_VALUE, "%s: '%.40s' is not a valid angle", name, value);
    if (is_ecliptic != model->is_ecliptic) {
        /* Of a position that is given both ways, the equatorial one counts. */
        if (is_ecliptic && (terms->has_longitude || terms->has_latitude))
            return STATUS_OK;
        terms->has_longitude = terms->has_latitude = false;
    }
    model->is_ecliptic = is_ecliptic;
    *(is_longitude ? &model->longitude_deg : &model->latitude_deg) = angle * unit_deg;
    *(is_longitude ? &terms->has_longitude : &terms->has_latitude) = true;
    for (const char *at = value; (at = strchr(at, ':')); at++)
        unit_deg /= 60;
    const double digit = last_digit(value);
    const double stated = parse_leading_real(error, NULL) * (strpbrk(error, ".eE") ? 1 : digit);
    terms->position_error_deg = fmax(terms->position_error_deg, fmax(stated, digit) * unit_deg);
    return STATUS_OK;
}

static void copy_word(char word[PULSAR_NAME_BYTES], const char *text)
{
    snprintf(word, PULSAR_NAME_BYTES, "%s", text);
    for (char *at = word; *at; at++)
        if (!(*at > 0 && isalnum(*at)) && (at == word || !strchr("+-.", *at)))
            *at = '_';
}

/* A family such as GLF0_1, GLF0_2 is named once. */
static void note_ignored(ParTerms *terms, const char *name, const char *value)
{
    long double number;
    char word[PULSAR_NAME_BYTES], stem[PULSAR_NAME_BYTES];
    copy_word(word, name);
    copy_word(stem, name);
    stem[strcspn(stem, "0123456789")] = '\0';
    if ((parse_long_real(&number, value) && number == 0) || is_among(HARMLESS, word) ||
        is_among(HARMLESS, stem))
        return;
    if (strncmp(word, "DMX", 3) == 0 || strncmp(word, "WAVE", 4) == 0 ||
        strncmp(word, "IFUNC", 5) == 0)
        word[strcspn(word, "_0123456789")] = '\0';
    char *list = terms->ignored;
    const size_t length = strlen(list), room = sizeof terms->ignored - length;
    if (!is_among(list, word) && !is_among(list, "..."))
        snprintf(list + length, room, "%s%s ", length ? "" : " ",
                 room > sizeof word + sizeof " ... " ? word : "...");
}

static long double *find_number(ParTerms *terms, const char *name, const Term **term)
{
    for (*term = TERMS; *term < TERMS + COUNT_OF(TERMS); ++*term) {
        const size_t length = (*term)->name[0] == name[0] ? strlen((*term)->name) : 0;
        if (length == 0 || strncmp(name, (*term)->name, length) != 0)
            continue;
        char *end;
        const size_t index = strtoul(name + length, &end, 10);
        if (!name[length] ||
            (isdigit((unsigned char)name[length]) && !*end && index < (*term)->n_numbered))
            return (long double *)((char *)terms + (*term)->offset) + index;
    }
    return NULL;
}

static Status take_number(ParTerms *terms, const char *name, const char *value, Error *err)
{
    const Term *term;
    long double *field = find_number(terms, name, &term), number;
    if (!field || strcasecmp(value, "KIN") == 0) {
        note_ignored(terms, name, value);
        return STATUS_OK;
    }
    if (!parse_long_real(&number, value))
        return fail(err, STATUS_BAD_VALUE, "%s: '%.40s' is not a number like 1234.5", name, value);
    if (fabsl(number) > 1e-7 && (term->is_tiny || field == &terms->period_rate))
        number *= term->is_tiny ? 1e-12L : 1e-15L;
    if (*field != 0 && *field != number && (!terms->is_rough || field == terms->model.spin))
        return fail(err, STATUS_BAD_VALUE, "%s is given twice, perhaps by another name", name);
    *field = number;
    terms->model.has_dm |= field == terms->model.dm;
    terms->has_spin_rate |= field == &terms->model.spin[1] || field == &terms->period_rate;
    if (field == terms->model.spin || field == &terms->period_s)
        terms->relative_spin_error = last_digit(value) / (double)number;
    return STATUS_OK;
}

static const char *upper_case(char word[MAX_WORD_BYTES], const char *text)
{
    size_t i = 0;
    for (; text[i] && i + 1 < MAX_WORD_BYTES; i++)
        word[i] = (char)toupper((unsigned char)text[i]);
    word[i] = '\0';
    return word;
}

Status par_terms_take(ParTerms *terms, const char *any_case_name, const char *value,
                      const char *error, Error *err)
{
    TimingModel *model = &terms->model;
    char name[MAX_WORD_BYTES], word[MAX_WORD_BYTES];
    upper_case(name, any_case_name);
    if (is_among(" RAJ RA DECJ DEC ELONG LAMBDA ELAT BETA ", name))
        return take_angle(terms, name, value, error, err);
    if (is_among(" PSRJ PSR PSRB NAME ", name)) {
        if (!terms->has_j_name)
            copy_word(model->name, value);
        terms->has_j_name |= strcmp(name, "PSRJ") == 0;
    } else if (strcmp(name, "BINARY") == 0) {
        terms->is_binary = true;
        model->orbit.omega_follows_time = strncasecmp(value, "BT", 2) == 0;
        if (!is_among(ORBIT_MODELS, upper_case(word, value)))
            note_ignored(terms, name, "");
    } else if (strcmp(name, "UNITS") == 0) {
        terms->has_units = true;
        model->is_tcb = is_among(" TCB SI ", upper_case(word, value));
        if (!model->is_tcb && strcmp(word, "TDB") != 0)
            return fail(err, STATUS_BAD_VALUE, "UNITS: '%.40s' is neither TDB nor TCB", value);
    } else if (strcmp(name, "EPHVER") == 0) {
        terms->is_tempo2 = strcmp(value, "5") == 0;
    } else if (strcmp(name, "TZRSITE") == 0) {
        snprintf(model->zero_site, sizeof model->zero_site, "%s", value);
    } else {
        return take_number(terms, name, value, err);
    }
    return STATUS_OK;
}

/* "18 07 38" would pass for 18 hours, with a flag and an error. A flag has one digit, and a
 * catalogue's error is followed by a reference. */
static bool is_spaced_angle(const char *name, const char *value, const char *second,
                            const char *third)
{
    char word[MAX_WORD_BYTES];
    long double number;
    return is_among(" RAJ RA DECJ DEC ", upper_case(word, name)) && !strpbrk(value, ":.") &&
           strlen(second) == 2 && parse_long_real(&number, third);
}

Status par_terms_take_line(ParTerms *terms, char *line, Error *err)
{
    terms->model.is_topocentric |= strncmp(line, "# TOPOCENTRIC:", strlen("# TOPOCENTRIC:")) == 0;
    line[strcspn(line, "#")] = '\0';
    char *rest;
    const char *name = strtok_r(line, " \t", &rest);
    if (!name || strcasecmp(name, "C") == 0)
        return STATUS_OK;
    const char *value = strtok_r(NULL, " \t", &rest);
    const char *error = value ? strtok_r(NULL, " \t", &rest) : NULL;
    const char *next = error ? strtok_r(NULL, " \t", &rest) : NULL;
    if (next && is_spaced_angle(name, value, error, next))
        return fail(err, STATUS_BAD_VALUE, "%s: write the angle with colons, as 12:34:56.7", name);
    return par_terms_take(terms, name, value ? value : "", error ? error : "", err);
}

Status par_terms_finish(ParTerms *terms, Error *err)
{
    TimingModel *model = &terms->model;
    TimingOrbit *orbit = &model->orbit;
    if (terms->has_longitude != terms->has_latitude)
        return fail(err, STATUS_BAD_VALUE, "gives only one coordinate of the position");
    if (model->spin[0] < 0 || terms->period_s < 0 || orbit->rates[0] < 0 || terms->orbit_days < 0)
        return fail(err, STATUS_BAD_VALUE, "has a negative frequency or period");
    model->has_position = terms->has_longitude;
    model->is_tcb |= terms->is_tempo2 && !terms->has_units;
    if (model->spin[0] == 0 && terms->period_s > 0)
        model->spin[0] = 1 / terms->period_s;
    if (model->spin[1] == 0)
        model->spin[1] = -terms->period_rate * model->spin[0] * model->spin[0];
    if (orbit->rates[0] == 0 && terms->orbit_days > 0)
        orbit->rates[0] = 1 / (terms->orbit_days * DAY_S);
    /* A catalogue may give both forms of an orbit. */
    if (orbit->periastron_mjd != 0 && orbit->eps1 == 0 && orbit->eps2 == 0 &&
        orbit->eccentricity > 0)
        orbit->node_mjd = 0;
    /* Or half of each. Without OM, T0 is the node. */
    const bool has_eps = orbit->eps1 != 0 || orbit->eps2 != 0;
    if (orbit->node_mjd != 0 && !has_eps) {
        orbit->eps1 = orbit->eccentricity * sin((double)orbit->omega_deg * PI / 180);
        orbit->eps2 = orbit->eccentricity * cos((double)orbit->omega_deg * PI / 180);
    } else if (orbit->node_mjd == 0 && has_eps && orbit->eccentricity == 0) {
        orbit->eccentricity = hypot((double)orbit->eps1, (double)orbit->eps2);
        if (orbit->omega_deg == 0)
            orbit->node_mjd = orbit->periastron_mjd;
    }
    return STATUS_OK;
}
