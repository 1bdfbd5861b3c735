/* The spectrum is S[k] = a[0] + 2 sum a[j] cos(pi j (k + 1/2) / n). FFTW's own cosine transform
 * uses no vector instructions, but its real FFT does. So, after Makhoul (1980), we transform
 * (a[j] - i a[n - j]) exp(i pi j / 2n) to n real numbers, which are S in another order. */
#include "telescope/wapp/lag_transform.h"

#include "base/memory.h"
#include "telescope/samples.h"
#include "telescope/wapp/lag_steps.h"

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_VALUES = 2048, ALIGNMENT_FLOATS = 16 }; /* A batch stays in the first-level cache. */

struct LagTransform {
    LagFormat format;
    VanVleckTable *corrections;
    const LagSteps *steps;
    LagTwiddles twiddles;
    size_t batch_dumps, row_floats;
    fftwf_plan plan;
};

/* Each has a row for every dump of a batch. */
typedef struct {
    float *bins, *permuted;
    float *lags; /* One row. */
} Scratch;

static Scratch divide_scratch(const LagTransform *transform, float *memory)
{
    const size_t batch_floats = transform->batch_dumps * transform->row_floats;
    return (Scratch){memory, memory + batch_floats, memory + 2 * batch_floats};
}

size_t lag_transform_scratch_bytes(const LagTransform *transform)
{
    return (2 * transform->batch_dumps + 1) * transform->row_floats * sizeof(float);
}

static double window_at(const LagFormat *format, size_t lag)
{
    const double pedestal = format->window == LAG_WINDOW_HANN      ? 0.5
                            : format->window == LAG_WINDOW_HAMMING ? 0.54
                                                                   : 1;
    return pedestal + (1 - pedestal) * cos(PI * (double)lag / (double)format->n_lags);
}

/* They include the window. */
static Status make_twiddles(LagTransform *transform, Error *err)
{
    const size_t n = transform->format.n_lags;
    float *near = allocate_large(2 * transform->row_floats, sizeof *near, err);
    if (!near)
        return STATUS_NO_MEMORY;
    float *far = near + transform->row_floats;
    for (size_t j = 0; j <= n / 2; j++) {
        const double angle = PI * (double)j / (double)(2 * n);
        near[2 * j] = (float)(cos(angle) * window_at(&transform->format, j));
        near[2 * j + 1] = (float)(sin(angle) * window_at(&transform->format, j));
        far[2 * j] = (float)(sin(angle) * window_at(&transform->format, n - j));
        far[2 * j + 1] = (float)(-cos(angle) * window_at(&transform->format, n - j));
    }
    transform->twiddles = (LagTwiddles){near, far};
    return STATUS_OK;
}

static Status make_plan(LagTransform *transform, Error *err)
{
    float *memory = allocate_large(lag_transform_scratch_bytes(transform), 1, err);
    if (!memory)
        return STATUS_NO_MEMORY;
    const Scratch scratch = divide_scratch(transform, memory);
    const int n = (int)transform->format.n_lags, row = (int)transform->row_floats;
    /* An estimated plan is the same in every run, and so are the spectra's last bits. */
    fftwf_make_planner_thread_safe();
    transform->plan =
        fftwf_plan_many_dft_c2r(1, &n, (int)transform->batch_dumps, (fftwf_complex *)scratch.bins,
                                NULL, 1, row / 2, scratch.permuted, NULL, 1, row, FFTW_ESTIMATE);
    free_large(memory);
    return transform->plan ? STATUS_OK : fail(err, STATUS_OTHER, "FFTW has no plan for %d lags", n);
}

Status lag_transform_open(LagTransform **transform, const LagFormat *format, const Caller *caller,
                          Error *err)
{
    LagTransform *made = *transform = allocate(1, sizeof *made, err);
    if (!made)
        return STATUS_NO_MEMORY;
    made->format = *format;
    const VectorLevel vectors =
        format->n_lags % LAG_VECTOR_MULTIPLE == 0 ? caller->vectors : VECTORS_PLAIN;
    made->steps = FOR_VECTORS(vectors, &lag_steps_plain, &lag_steps_avx2, &lag_steps_avx2);
    if (!(made->corrections = van_vleck_table_make(format->n_levels, err)))
        return STATUS_NO_MEMORY;
    made->batch_dumps = MAX(BATCH_VALUES / format->n_lags, 1);
    made->row_floats = ((format->n_lags + 1) / ALIGNMENT_FLOATS + 1) * ALIGNMENT_FLOATS;
    TRY(make_twiddles(made, err));
    return make_plan(made, err);
}

static bool correct_dump(const LagTransform *transform, float *lags, const uint8_t *dump)
{
    const LagFormat *format = &transform->format;
    LagCorrection correction;
    correction.whole_bias = (uint32_t)format->bias;
    correction.bias_fraction = (float)(format->bias - correction.whole_bias);
    correction.lag_bytes = format->lag_bytes;
    memset(lags, 0, (format->n_lags + 1) * sizeof *lags);
    float power = 0;
    for (size_t p = 0; p < format->n_polarisations; p++) {
        const uint8_t *counts = dump + p * format->n_lags * format->lag_bytes;
        const double excess =
            (double)bytes_to_unsigned(counts, format->lag_bytes, false) - format->bias;
        if (!van_vleck_curve(&correction.curve, transform->corrections, excess / format->bias))
            return false;
        correction.scale = (float)(1 / excess);
        transform->steps->correct(lags, counts, format->n_lags, &correction);
        power += correction.curve.power;
    }
    lags[0] = power;
    return true;
}

bool lag_transform_run(const LagTransform *transform, float *spectra, const uint8_t *dumps,
                       size_t stride_bytes, size_t n_dumps, void *scratch_memory)
{
    const Scratch scratch = divide_scratch(transform, scratch_memory);
    const size_t n = transform->format.n_lags, row = transform->row_floats;
    bool all_good = true;
    for (size_t first = 0; first < n_dumps; first += transform->batch_dumps) {
        const size_t count = MIN(transform->batch_dumps, n_dumps - first);
        for (size_t d = 0; d < count; d++) {
            if (!correct_dump(transform, scratch.lags, dumps + (first + d) * stride_bytes)) {
                scratch.lags[0] = NAN; /* Which reaches every channel. */
                all_good = false;
            }
            transform->steps->twist(scratch.bins + d * row, scratch.lags, n, &transform->twiddles);
        }
        memset(scratch.bins + count * row, 0,
               (transform->batch_dumps - count) * row * sizeof(float));
        fftwf_execute_dft_c2r(transform->plan, (fftwf_complex *)scratch.bins, scratch.permuted);
        for (size_t d = 0; d < count; d++)
            transform->steps->interleave(spectra + (first + d) * n, scratch.permuted + d * row, n);
    }
    return all_good;
}

void lag_transform_close(LagTransform *transform)
{
    if (!transform)
        return;
    if (transform->plan)
        fftwf_destroy_plan(transform->plan);
    free_large(transform->twiddles.near);
    free(transform->corrections);
    free(transform);
}
