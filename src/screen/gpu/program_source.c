#include "screen/gpu/program_source.h"

#include <stdio.h>
#include <string.h>

extern const char embedded_records_cl[], embedded_storage_cl[], embedded_delay_cl[],
    embedded_kepler_cl[], embedded_resample_cl[], embedded_fft_registers_cl[],
    embedded_fft_input_cl[], embedded_fft_lean_cl[], embedded_fft_columns_cl[],
    embedded_fft_rows_cl[], embedded_fft_library_cl[], embedded_cells_cl[], embedded_harmonic_cl[];

ProgramSource screen_program_source(const Layout *layout, const Device *device)
{
    static const ProgramSource with_own_fft = {
        .texts = {embedded_records_cl, embedded_storage_cl, embedded_delay_cl, embedded_resample_cl,
                  embedded_fft_registers_cl, embedded_fft_input_cl, embedded_fft_columns_cl,
                  embedded_fft_rows_cl, embedded_cells_cl, embedded_harmonic_cl}};
    static const ProgramSource with_lean_fft = {
        .texts = {embedded_records_cl, embedded_storage_cl, embedded_delay_cl, embedded_resample_cl,
                  embedded_fft_registers_cl, embedded_fft_input_cl, embedded_fft_lean_cl,
                  embedded_cells_cl, embedded_harmonic_cl}};
    static const ProgramSource with_library_fft = {
        .texts = {embedded_records_cl, embedded_storage_cl, embedded_delay_cl, embedded_resample_cl,
                  embedded_fft_library_cl, embedded_cells_cl, embedded_harmonic_cl}};
    const Variant *variant = layout->variant;
    ProgramSource source = variant->uses_library_fft ? with_library_fft
                           : variant->is_lean        ? with_lean_fft
                                                     : with_own_fft;
    snprintf(source.options, sizeof source.options,
             "-DCOARSE=%d -DLONG_SERIES=%d -DLIBRARY_FFT=%d -DLOG2_DEPTH=%u -DN_RESIDUES=%u "
             "-DEARLY_WRAPS=%u -DCOLUMNS_ARE_FULL=%d -DKEEP_SCREEN_LOOP=%d %s",
             layout->precision == PRECISION_COARSE,
             layout->geometry.n_samples > MAX_FLOAT_POSITION_SAMPLES, variant->uses_library_fft,
             layout->log2_depth, MAX(layout->n_residues, 1), layout->n_early_wraps,
             layout->n_filled_rows == 32U << layout->log2_depth,
             device_is_pocl(device) || device_is_gpu_of(device, "ATI"), variant->options);
    return source;
}

ProgramSource eccentric_program_source(const Layout *layout, const Device *device)
{
    ProgramSource source = {.texts = {"#define ECCENTRIC 1\n", embedded_records_cl,
                                      embedded_storage_cl, embedded_kepler_cl,
                                      embedded_resample_cl}};
    const ProgramSource whole = screen_program_source(layout, device);
    memcpy(source.options, whole.options, sizeof source.options);
    return source;
}
