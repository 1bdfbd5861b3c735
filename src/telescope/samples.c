#include "telescope/samples.h"

#include <string.h>

bool sample_bits_are_known(double bits)
{
    return bits == 1 || bits == 2 || bits == 4 || bits == 8 || bits == 16 || bits == 32;
}

uint64_t bytes_to_unsigned(const uint8_t *bytes, size_t size, bool high_first)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[high_first ? i : size - 1 - i];
    return number;
}

int64_t bytes_to_signed(const uint8_t *bytes, size_t size, bool high_first)
{
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((bytes_to_unsigned(bytes, size, high_first) ^ sign) - sign);
}

double bytes_to_real(const uint8_t *bytes, size_t size, bool high_first)
{
    const uint64_t bits = bytes_to_unsigned(bytes, size, high_first);
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return size == sizeof narrow ? narrow.value : wide.value;
}

static void unpack_bit_fields(float *restrict values, const uint8_t *restrict bytes, size_t first,
                              size_t count, SampleCoding coding)
{
    const unsigned mask = (1U << coding.bits) - 1, mirror = coding.high_first ? 8 - coding.bits : 0;
    const int sign = coding.is_signed ? 1 << (coding.bits - 1) : 0;
    size_t bit = first * coding.bits;
    for (size_t i = 0; i < count; i++, bit += coding.bits)
        values[i] = (float)(((int)(bytes[bit / 8] >> (bit % 8 ^ mirror) & mask) ^ sign) - sign);
}

static void unpack_bytes(float *restrict values, const uint8_t *restrict bytes, size_t count,
                         bool is_signed)
{
    enum { GROUP = 16 }; /* Compilers vectorise a loop of fixed length even at -O2. */
    const int sign = is_signed ? 0x80 : 0;
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        for (size_t k = 0; k < GROUP; k++)
            values[i + k] = (float)((bytes[i + k] ^ sign) - sign);
    }
    for (; i < count; i++)
        values[i] = (float)((bytes[i] ^ sign) - sign);
}

void samples_unpack(float *restrict values, const uint8_t *restrict bytes, size_t first,
                    size_t count, SampleCoding coding)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are copied as they are");
    const uint8_t *start = bytes + first * coding.bits / 8;
    if (coding.bits < 8) {
        unpack_bit_fields(values, bytes, first, count, coding);
    } else if (coding.bits == 8) {
        unpack_bytes(values, start, count, coding.is_signed);
    } else if (coding.bits == 16) {
        const int sign = coding.is_signed ? 0x8000 : 0;
        for (size_t i = 0; i < count; i++)
            values[i] =
                (float)(((int)bytes_to_unsigned(start + 2 * i, 2, coding.high_first) ^ sign) -
                        sign);
    } else if (coding.high_first) {
        for (size_t i = 0; i < count; i++)
            values[i] = (float)bytes_to_real(start + 4 * i, 4, true);
    } else {
        memcpy(values, start, count * sizeof *values);
    }
}
