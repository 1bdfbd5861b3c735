#include "library/orbit_flag.h"

#include "base/parse.h"

Status parse_orbit_flag(DelayKind *kind, double values[MAX_ORBIT_PARAMETERS], const char *text,
                        Error *err)
{
    for (*kind = 0; *kind < N_DELAY_KINDS; ++*kind) {
        const char *end = parse_colon_list(values, delay_model(*kind)->n_parameters, text);
        if (end && *end == '\0')
            return STATUS_OK;
    }
    return fail(err, STATUS_BAD_VALUE,
                "--orbit: '%s' is not PERIOD:RADIUS:PHASE, with or without "
                ":ECCENTRICITY:PERIASTRON",
                text);
}
