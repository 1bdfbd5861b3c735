#include "plain_search.h"

#include "check.h"
#include "model/resample.h"
#include "search/finalists.h"
#include "top_list.h"

#include <fftw3.h>

static void offer_sums(TopList *list, const PreparedSeries *series, const double *powers,
                       uint32_t template_number)
{
    const Geometry *geometry = &series->geometry;
    for (uint32_t index = 0; index < geometry->end; index++) {
        double sums[N_LEVELS];
        harmonic_sums(sums, powers, index);
        for (uint32_t level = 0; level < N_LEVELS; level++)
            if (sum_is_searched(geometry, index, level) &&
                sums[level] > list->thresholds[level] / 2)
                top_list_offer(list, template_number, index, level,
                               finalists_round_sum(sums[level], series->mean_power));
    }
}

void plain_search(RowList *rows, const PreparedSeries *series, const Bank *bank)
{
    const Geometry *geometry = &series->geometry;
    const uint32_t length = geometry->padded_length;
    double *values = test_memory(length + 1, sizeof *values);
    fftw_complex *bins = test_memory(geometry->n_bins, sizeof *bins);
    fftw_plan plan = fftw_plan_dft_r2c_1d((int)length, values, bins, FFTW_ESTIMATE);
    TopList list = top_list_make(series->settings.false_alarm, geometry->n_bins, geometry->top);
    for (uint32_t t = 0; t < bank->count; t++) {
        const Template orbit = bank_template(bank, t);
        const Resampler resampler = resampler_make(&orbit, geometry);
        resample_centred(values, length, series->samples, &resampler);
        fftw_execute(plan);
        for (uint32_t k = 0; k < geometry->n_bins; k++)
            values[k] = k == 0 ? 0 : (bins[k][0] * bins[k][0] + bins[k][1] * bins[k][1]) / length;
        offer_sums(&list, series, values, t);
    }
    fftw_destroy_plan(plan);
    top_list_rows(rows, &list, bank, geometry->padded_duration_s);
}
