#include "model/robust.h"

#include "base/status.h"

#include <math.h>
#include <stdbool.h>

#define SIGMAS_PER_MEDIAN_DEVIATION 1.4826F

/* Quickselect with no branch that depends on a value. On noise GSL's mispredicts every other one,
 * which made it the slowest step of whitening. */
#define DEFINE_MEDIAN(name, Value)                                                                 \
    static size_t name##_partition(Value values[], size_t first, size_t end, Value pivot,          \
                                   bool takes_equals)                                              \
    {                                                                                              \
        size_t n_low = first;                                                                      \
        for (size_t i = first; i < end; i++) {                                                     \
            const Value value = values[i];                                                         \
            values[i] = values[n_low];                                                             \
            values[n_low] = value;                                                                 \
            n_low += takes_equals ? !(value > pivot) : value < pivot;                              \
        }                                                                                          \
        return n_low;                                                                              \
    }                                                                                              \
                                                                                                   \
    Value name(Value values[], size_t count)                                                       \
    {                                                                                              \
        const size_t middle = count / 2;                                                           \
        for (size_t first = 0, end = count; end - first > 1;) {                                    \
            const size_t quarter = (end - first) / 4;                                              \
            const Value a = values[first + quarter], b = values[first + 2 * quarter],              \
                        c = values[end - 1 - quarter];                                             \
            const Value pivot = MAX(MIN(a, b), MIN(MAX(a, b), c));                                 \
            size_t border = name##_partition(values, first, end, pivot, false);                    \
            if (border == first &&                                                                 \
                (border = name##_partition(values, first, end, pivot, true)) > middle)             \
                break;                                                                             \
            *(middle < border ? &end : &first) = border;                                           \
        }                                                                                          \
        if (count % 2 || count == 0)                                                               \
            return count ? values[middle] : 0;                                                     \
        Value below = values[0];                                                                   \
        for (size_t i = 1; i < middle; i++)                                                        \
            below = MAX(below, values[i]);                                                         \
        return (Value)(((double)below + values[middle]) / 2);                                      \
    }

DEFINE_MEDIAN(median_of, float)
DEFINE_MEDIAN(median_of_doubles, double)

RobustSpread robust_spread(float *values, size_t count)
{
    const float centre = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i] - centre);
    return (RobustSpread){centre, SIGMAS_PER_MEDIAN_DEVIATION * median_of(values, count)};
}
