#ifndef PERIASTRON_MODEL_DISPERSION_H
#define PERIASTRON_MODEL_DISPERSION_H

/* Free electrons on the way delay a pulse, more so at low frequencies. Their column density is the
 * dispersion measure, DM, which is always in pc/cm^3 here. */

#define MAX_DM 100000.0

/* How much later a pulse arrives at frequency_mhz than at reference_mhz. The constant is the pulsar
 * timing convention, which published DMs follow. */
static inline double dispersion_delay_s(double dm, double frequency_mhz, double reference_mhz)
{
    return dm / 2.41e-4 *
           (1 / (frequency_mhz * frequency_mhz) - 1 / (reference_mhz * reference_mhz));
}

#endif
