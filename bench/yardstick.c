#include "yardstick.h"

#include "os/clock.h"

#include <fftw3.h>
#include <math.h>

static double fastest_run_s(fftwf_plan plan)
{
    enum { MIN_RUNS = 3 };
    const double min_total_s = 0.5;
    double fastest_s = INFINITY, total_s = 0;
    for (int run = 0; run < MIN_RUNS || total_s < min_total_s; run++) {
        const double started_s = clock_process_cpu_s();
        fftwf_execute(plan);
        const double time_s = clock_process_cpu_s() - started_s;
        fastest_s = fmin(fastest_s, time_s);
        total_s += time_s;
    }
    return fastest_s;
}

Status cpu_yardstick(double *time_s, uint32_t padded_length, Error *err)
{
    float *series = fftwf_alloc_real(padded_length);
    fftwf_complex *spectrum = fftwf_alloc_complex(padded_length / 2 + 1);
    fftwf_plan plan = series && spectrum ? fftwf_plan_dft_r2c_1d((int)padded_length, series,
                                                                 spectrum, FFTW_ESTIMATE)
                                         : NULL;
    if (plan) {
        for (uint32_t i = 0; i < padded_length; i++)
            series[i] = (float)(i * 2654435761U >> 24) - 127.5F;
        *time_s = fastest_run_s(plan);
        fftwf_destroy_plan(plan);
    }
    fftwf_free(series);
    fftwf_free(spectrum);
    if (!plan)
        return fail(err, STATUS_NO_MEMORY, "out of memory for an FFT of length %u", padded_length);
    return STATUS_OK;
}
