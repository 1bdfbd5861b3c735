#include "screen/gpu/program_source.h"

#include "base/status.h"

#include <string.h>
#include <zlib.h>

extern const char embedded_records_cl[], embedded_storage_cl[], embedded_resample_cl[],
    embedded_fft_registers_cl[], embedded_fft_columns_cl[], embedded_fft_rows_cl[],
    embedded_fft_library_cl[], embedded_cells_cl[], embedded_harmonic_cl[];

static const struct {
    const char *text;
    enum { ALWAYS, WITH_OWN_FFT, WITH_LIBRARY_FFT } when;
} sources[] = {
    {embedded_records_cl, ALWAYS},
    {embedded_storage_cl, ALWAYS},
    {embedded_resample_cl, ALWAYS},
    {embedded_fft_registers_cl, WITH_OWN_FFT},
    {embedded_fft_columns_cl, WITH_OWN_FFT},
    {embedded_fft_rows_cl, WITH_OWN_FFT},
    {embedded_fft_library_cl, WITH_LIBRARY_FFT},
    {embedded_cells_cl, ALWAYS},
    {embedded_harmonic_cl, ALWAYS},
};

size_t kernel_sources(const char *texts[MAX_KERNEL_SOURCES], bool with_library_fft)
{
    size_t count = 0;
    for (size_t s = 0; s < COUNT_OF(sources); s++)
        if (sources[s].when != (with_library_fft ? WITH_OWN_FFT : WITH_LIBRARY_FFT))
            texts[count++] = sources[s].text;
    return count;
}

uint32_t kernel_sources_checksum(void)
{
    uLong checksum = 0;
    for (size_t s = 0; s < COUNT_OF(sources); s++)
        checksum = crc32_z(checksum, (const Bytef *)sources[s].text, strlen(sources[s].text));
    return (uint32_t)checksum;
}
