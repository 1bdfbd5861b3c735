/* A real series of `length` points to its spectrum and back, in double precision, through a complex
 * FFT of half that length. Twin: src/exact/grid.c. */

#define UNROLL _Pragma("unroll")
#define KERNEL kernel __attribute__((reqd_work_group_size(EXACT_GROUP_SIZE, 1, 1))) void
#define FOR_OWN(i, count) for (uint i = get_global_id(0); i < (count); i += get_global_size(0))

double2 product(double2 a, double2 b)
{
    return (double2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

double2 conjugate(double2 a)
{
    return (double2)(a.x, -a.y);
}

double2 times_minus_i(double2 a)
{
    return (double2)(a.y, -a.x);
}

double2 root_at(global const double2 *roots, uint k)
{
    return product(roots[FINE_ROOT_COUNT + k / FINE_ROOT_COUNT], roots[k % FINE_ROOT_COUNT]);
}

uint double_checksum(double value, uint place)
{
    return DOUBLE_CHECKSUM(as_uint2(value).x, as_uint2(value).y, place);
}

/* Every work item gets the total. Stages of 16 need few barriers. */
double4 group_total(double4 value, local double4 *scratch)
{
    const uint lane = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[lane] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < 16) {
        for (uint part = 16; part < EXACT_GROUP_SIZE; part += 16)
            value += scratch[lane + part];
        scratch[lane] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    double4 total = 0.0;
    for (uint part = 0; part < 16; part++)
        total += scratch[part];
    return total;
}

typedef struct {
    double4 sums[EXACT_GROUP_SIZE];
    uint2 checksums[EXACT_GROUP_SIZE];
} ReportScratch;

void send_report(global GroupReport *reports, uint stamp, double4 sums, uint2 checksums,
                 local ReportScratch *scratch)
{
    const uint lane = get_local_id(0);
    for (uint width = EXACT_GROUP_SIZE; width > 1; width /= 16) {
        if (lane < width) {
            scratch->sums[lane] = sums;
            scratch->checksums[lane] = checksums;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < width / 16) {
            for (uint other = lane + width / 16; other < width; other += width / 16) {
                sums += scratch->sums[other];
                checksums += scratch->checksums[other];
            }
        }
    }
    if (lane == 0) {
        const GroupReport report = {
            {sums.x, sums.y, sums.z, sums.w}, checksums.x, checksums.y, stamp, 0};
        reports[get_group_id(0)] = report;
    }
}

/* Two sums over a series that its spectrum must give too: the energy, and the product with a ramp.
 * A ramp's spectrum is dense, so the second notices a wrong phase or place anywhere. */
double2 sample_invariants(double sample, uint i, uint length)
{
    return (double2)(sample * sample, sample * (i - 0.5 * (length - 1)));
}

/* The same from bin k, but `length` times the energy. `cotangent` is that of pi * k / length. */
double2 bin_invariants(double2 bin, double cotangent, uint k, uint length)
{
    const double count = k == 0 || 2 * k == length ? 1.0 : 2.0;
    const double ramp = k == 0 ? 0.0 : 0.5 * (cotangent * bin.y - bin.x);
    return count * (double2)(bin.x * bin.x + bin.y * bin.y, ramp);
}

/* Widens the samples, takes a line off them and pads them with zeros. Reports the invariants, and
 * the sums of the n_end samples at either end. */
KERNEL level_series(global GroupReport *restrict reports, uint stamp, global double *restrict out,
                    uint length, global const float *restrict in, ulong first_sample,
                    uint n_samples, uint n_end, double start, double slope)
{
    local ReportScratch scratch;
    double4 sums = 0.0;
    uint checksum = 0;
    FOR_OWN(i, length)
    {
        double sample = 0.0;
        if (i < n_samples) {
            const float raw = in[first_sample + i];
            checksum += WORD_CHECKSUM(as_uint(raw), i);
            sample = raw - start - slope * i;
        }
        out[i] = sample;
        sums += (double4)(sample_invariants(sample, i, length), i < n_end ? sample : 0.0,
                          i >= n_samples - n_end ? sample : 0.0);
    }
    send_report(reports, stamp, sums, (uint2)(checksum, 0), &scratch);
}

void butterfly(double2 *a, double2 *b)
{
    const double2 sum = *a + *b;
    *b = *a - *b;
    *a = sum;
}

void fft_of_four(double2 *a, double2 *b, double2 *c, double2 *d)
{
    const double2 even_sum = *a + *c, even_difference = *a - *c;
    const double2 odd_sum = *b + *d, odd_difference = times_minus_i(*b - *d);
    *a = even_sum + odd_sum;
    *b = even_difference + odd_difference;
    *c = even_sum - odd_sum;
    *d = even_difference - odd_difference;
}

/* One pass of Stockham's FFT: joins transforms of `span` points, a power of two, by a radix of 2,
 * 3, 4 or 8. Root number root_step is the first of order span * radix. */
KERNEL fft_pass(global double2 *restrict out, global const double2 *restrict in, uint n_butterflies,
                uint radix, uint span, uint root_step, global const double2 *restrict roots)
{
    const uint j = get_global_id(0), k = j & (span - 1);
    if (j >= n_butterflies)
        return;
    double2 v[8];
    UNROLL
    for (uint r = 0; r < 8; r++)
        v[r] = r < radix ? in[j + r * n_butterflies] : (double2)0.0;
    const double2 w1 = root_at(roots, k * root_step), w2 = product(w1, w1), w3 = product(w2, w1);
    v[1] = product(v[1], w1);
    v[2] = product(v[2], w2);
    v[3] = product(v[3], w3);
    if (radix == 8) {
        const double2 w4 = root_at(roots, 4 * k * root_step);
        double2 e0 = v[0], e1 = v[2], e2 = product(v[4], w4), e3 = product(product(v[6], w2), w4);
        double2 o0 = v[1], o1 = v[3], o2 = product(product(v[5], w1), w4),
                o3 = product(product(v[7], w3), w4);
        fft_of_four(&e0, &e1, &e2, &e3);
        fft_of_four(&o0, &o1, &o2, &o3);
        const double root_of_half = 0.70710678118654752440;
        o1 = root_of_half * (o1 + times_minus_i(o1));
        o2 = times_minus_i(o2);
        o3 = root_of_half * (times_minus_i(o3) - o3);
        v[0] = e0 + o0, v[1] = e1 + o1, v[2] = e2 + o2, v[3] = e3 + o3;
        v[4] = e0 - o0, v[5] = e1 - o1, v[6] = e2 - o2, v[7] = e3 - o3;
    } else if (radix == 4) {
        fft_of_four(&v[0], &v[1], &v[2], &v[3]);
    } else if (radix == 3) {
        butterfly(&v[1], &v[2]);
        const double2 middle = v[0] - 0.5 * v[1];
        const double2 side = 0.86602540378443864676 * times_minus_i(v[2]);
        v[0] += v[1];
        v[1] = middle + side;
        v[2] = middle - side;
    } else {
        butterfly(&v[0], &v[1]);
    }
    UNROLL
    for (uint r = 0; r < 8; r++)
        if (r < radix)
            out[(j - k) * radix + k + r * span] = v[r];
}

/* Turns the complex FFT of n points into the real series' n + 1 bins or, backwards, those into the
 * conjugate of that FFT. The roots are of order 4 * n. */
KERNEL pair_bins(global double2 *restrict out, global const double2 *restrict in, uint n,
                 uint is_backwards, global const double2 *restrict roots)
{
    const uint k = get_global_id(0);
    if (k > n / 2)
        return;
    const double2 factor = is_backwards ? (double2)(1.0, -1.0) : (double2)0.5;
    const double2 a = factor * in[k];
    const double2 b = factor * conjugate(in[k == 0 && !is_backwards ? 0 : n - k]);
    const double2 turned = times_minus_i(product(a - b, root_at(roots, 2 * k)));
    out[n - k] = conjugate(a + b - turned);
    out[k] = a + b + turned;
}

/* Undoes that conjugation, scales, and keeps the first n_samples less `mean`. Reports the
 * invariants of all `length`, and the sum and the energy of what was kept. */
KERNEL finish_series(global GroupReport *restrict reports, uint stamp, global double *restrict out,
                     uint n_samples, global const double *restrict in, uint length, double scale,
                     double mean)
{
    local ReportScratch scratch;
    double4 sums = 0.0;
    uint checksum = 0;
    FOR_OWN(i, length)
    {
        const double sample = in[i] * (i % 2 ? -scale : scale);
        const double kept = i < n_samples ? sample - mean : 0.0;
        if (i < n_samples) {
            out[i] = kept;
            checksum += double_checksum(kept, i);
        }
        sums += (double4)(sample_invariants(sample, i, length), kept, kept * kept);
    }
    send_report(reports, stamp, sums, (uint2)(0, checksum), &scratch);
}
