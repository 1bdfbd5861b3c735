#ifndef PERIASTRON_TIMING_CATALOGUE_H
#define PERIASTRON_TIMING_CATALOGUE_H

#include "base/caller.h"
#include "timing/timing_model.h"

typedef struct {
    char name[PULSAR_NAME_BYTES];
    double direction[3], position_error_rad;
    double dm_pc_cm3; /* NAN if unknown. */
    double spin_hz;   /* 0 if unknown. */
    double spin_mjd, spin_rate_hz_per_s;
    /* By what share of itself the frequency may be off at any date, as its digits and its orbit
     * allow. */
    double relative_spread;
    bool is_binary;
} KnownPulsar;

/* Zeroed, it is empty. */
typedef struct {
    KnownPulsar *pulsars; /* From south to north. */
    size_t count, capacity;
    double largest_error_rad;
} Catalogue;

/* Takes the ATNF catalogue's psrcat.db, a table that its web form exports, a .par file, or a folder
 * of those last. To be freed even after a failure. */
Status catalogue_read(Catalogue *catalogue, const char *path, const Caller *caller, Error *err);

/* Steps through those that may lie within radius_rad of a direction. Start with NULL; ends with
 * NULL. */
const KnownPulsar *catalogue_next_near(const Catalogue *catalogue, const KnownPulsar *previous,
                                       const double direction[3], double radius_rad);

double separation_rad(const double a[3], const double b[3]);

/* The barycentric frequency at a date, which may be 0 if unknown, and how far off it may be. */
double known_spin_hz(const KnownPulsar *pulsar, double mjd, double *spread_hz);

void catalogue_free(Catalogue *catalogue);

#endif
