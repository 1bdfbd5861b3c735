#include "flags/orbit_flags.h"

#include "base/memory.h"
#include "base/parse.h"
#include "model/eccentric.h"

#include <stdlib.h>
#include <string.h>

static Status parse_periods(void *field, const char *text, Error *err)
{
    OrbitSpace *space = field;
    const char *colon = strchr(text, ':');
    if (!colon)
        return fail(err, STATUS_BAD_VALUE, "--period: '%s' is not LOW:HIGH", text);
    char *low = format_text(err, "%.*s", (int)(colon - text), text);
    if (!low)
        return STATUS_NO_MEMORY;
    const Status status = parse_real(&space->min_period_s, low, "--period", 1, 1e8, err);
    free(low);
    TRY(status);
    return parse_real(&space->max_period_s, colon + 1, "--period", space->min_period_s, 1e8, err);
}

const Flag orbit_space_flags[] = {
    {"period", 0, "LOW:HIGH", "orbital periods in seconds (660:2700)", PARSED_BY(parse_periods)},
    {"pulsar-mass", 0, "M", "the lightest pulsar, in solar masses (1.2)",
     REAL_AT(OrbitSpace, pulsar_mass, 0.1, 100)},
    {"companion-mass", 0, "M", "the heaviest companion (1.6)",
     REAL_AT(OrbitSpace, companion_mass, 0, 1e7)},
    {"alpha", 0, "A", "the largest sine of the inclination (0.5)",
     REAL_AT(OrbitSpace, alpha, 0, 1)},
    {"eccentricity", 0, "E", "the largest eccentricity, up to 0.99 (0)",
     REAL_AT(OrbitSpace, max_eccentricity, 0, MAX_ECCENTRICITY)},
    {0}};

const Flag depth_flags[] = {{"depth", 0, "FACTOR",
                             "spend so many times the usual work, from 0.01 to 1000, to find "
                             "fainter pulsars in tighter orbits (1)",
                             REAL_AT(StagedRequest, depth, LEAST_DEPTH, GREATEST_DEPTH)},
                            {0}};
