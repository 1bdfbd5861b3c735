#include "exact/loops.h"

#include "base/memory.h"

#include <stdlib.h>

static uint32_t place_of(size_t bin, size_t length)
{
    size_t place = 0;
    while (length > 1) {
        const size_t radix = short_fft_radix(length);
        length /= radix;
        place += bin % radix * length;
        bin /= radix;
    }
    return (uint32_t)place;
}

static Status short_fft_init(ShortFft *fft, size_t length, Error *err)
{
    fft->length = length;
    fft->twiddles = allocate(length, sizeof *fft->twiddles, err);
    fft->places = allocate(length, sizeof *fft->places, err);
    if (!fft->twiddles || !fft->places)
        return STATUS_NO_MEMORY;
    Amplitude *next = fft->twiddles;
    for (size_t n = length; n > 1; n /= short_fft_radix(n)) {
        const size_t radix = short_fft_radix(n);
        for (size_t j = 0; j < n / radix; j++)
            for (size_t leg = 1; leg < radix; leg++)
                *next++ = unit_root(j * leg, n);
    }
    for (size_t bin = 0; bin < length; bin++)
        fft->places[bin] = place_of(bin, length);
    return STATUS_OK;
}

Status short_ffts_plan(Grid *grid, size_t n_lanes, Error *err)
{
    ShortFfts *ffts = allocate(1, sizeof *ffts, err);
    if (!ffts)
        return STATUS_NO_MEMORY;
    grid->plans = ffts;
    grid->group = GRID_GROUP;
    grid->n_woven_rows = WOVEN_ROWS;
    grid->scratch_bytes = MAX(grid->n_rows, grid->row_length) * n_lanes * sizeof(Amplitude);
    TRY(short_fft_init(&ffts->row, grid->row_length, err));
    return short_fft_init(&ffts->column, grid->n_rows, err);
}

void short_ffts_free(void *plans)
{
    ShortFfts *ffts = plans;
    free(ffts->row.twiddles);
    free(ffts->row.places);
    free(ffts->column.twiddles);
    free(ffts->column.places);
    free(ffts);
}
