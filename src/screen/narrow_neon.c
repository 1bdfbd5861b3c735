#include "screen/narrow.h"

#include <arm_neon.h>

void narrow_to_half_neon(void *out, const double *in, size_t count, double scale)
{
    uint16_t *halves = out;
    size_t j = 0;
    for (; j + 4 <= count; j += 4) {
        const float32x2_t low = vcvt_f32_f64(vmulq_n_f64(vld1q_f64(in + j), scale));
        const float32x4_t all = vcvt_high_f32_f64(low, vmulq_n_f64(vld1q_f64(in + j + 2), scale));
        vst1_u16(halves + j, vreinterpret_u16_f16(vcvt_f16_f32(all)));
    }
    narrow_to_half_plain(halves + j, in + j, count - j, scale);
}
