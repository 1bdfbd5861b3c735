#include "model/harmonic.h"

const uint8_t harmonic_sixteenths[MAX_HARMONICS] = {16, 8,  12, 4, 14, 10, 6, 2,
                                                    15, 13, 11, 9, 7,  5,  3, 1};

void harmonic_sums(double sums[N_LEVELS], const double *power, uint32_t index)
{
    double sum = 0;
    for (uint32_t level = 0, term = 0; level < N_LEVELS; level++) {
        for (; term < 1U << level; term++)
            sum += power[harmonic_bin(index, harmonic_sixteenths[term])];
        sums[level] = sum;
    }
}
