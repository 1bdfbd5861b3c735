/* What goes before and after clFFT's complex transform. An even length is transformed as half as
 * many complex points; an odd one with zeros for the imaginary parts. */

KERNEL(GROUP_SIZE)
pack_for_library(uint first_item, global const DeviceItem *restrict items,
                 global const Stored *restrict resampled, uint n_samples,
                 global float2 *restrict points, uint length, float scale)
{
    const uint n = get_global_id(0), is_odd = length & 1;
    const uint i = is_odd ? n : 2 * n;
    const float mean = items[first_item].mean;
    if (i < length)
        points[n] = (float2)(i < n_samples ? resampled[i] - mean : 0.0f,
                             !is_odd && i + 1 < n_samples ? resampled[i + 1] - mean : 0.0f) *
                    scale;
}

/* `roots` holds exp(-2 pi i k / length) for k below ROW_LENGTH, and then for its multiples. */
KERNEL(GROUP_SIZE)
powers_from_library(global const float2 *restrict points, uint length,
                    global Stored *restrict powers, global const float2 *restrict roots)
{
    const uint k = get_global_id(0), n_points = length / 2;
    if (k > n_points)
        return;
    float2 bin;
    if (length & 1) {
        bin = 2.0f * points[k];
    } else {
        const float2 direct = points[k < n_points ? k : 0];
        const float2 mirrored = points[k > 0 ? n_points - k : 0] * (float2)(1.0f, -1.0f);
        const float2 root =
            complex_product(roots[k % ROW_LENGTH], roots[ROW_LENGTH + k / ROW_LENGTH]);
        const float2 odd = complex_product(direct - mirrored, root);
        bin = direct + mirrored + (float2)(odd.y, -odd.x);
    }
    powers[k] = k == 0 ? 0.0f : bin.x * bin.x + bin.y * bin.y;
}
