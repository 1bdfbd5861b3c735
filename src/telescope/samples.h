#ifndef PERIASTRON_TELESCOPE_SAMPLES_H
#define PERIASTRON_TELESCOPE_SAMPLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How numbers are packed in a file. */
typedef struct {
    unsigned bits;  /* 1, 2, 4, 8 or 16 for integers; 32 for floats. */
    bool is_signed; /* In two's complement. */
    /* The most significant end comes first: of a byte below 8 bits, and of a number above. */
    bool high_first;
} SampleCoding;

bool sample_bits_are_known(double bits);

/* Converts the numbers with indices first ... first + count - 1. */
void samples_unpack(float *restrict values, const uint8_t *restrict bytes, size_t first,
                    size_t count, SampleCoding coding);

/* Numbers of up to 8 bytes, at any alignment. A real number has 4 or 8. */
uint64_t bytes_to_unsigned(const uint8_t *bytes, size_t size, bool high_first);
int64_t bytes_to_signed(const uint8_t *bytes, size_t size, bool high_first);
double bytes_to_real(const uint8_t *bytes, size_t size, bool high_first);

#endif
