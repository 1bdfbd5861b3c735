/* Times the reading of raw WAPP data like PALFA's. Prints a name and a figure on each line. */
#include "base/parse.h"
#include "base/vectors.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/thread.h"
#include "telescope/reader.h"
#include "telescope/wapp/van_vleck.h"
#include "with_threads.h"

#include <math.h>
#include <stdlib.h>

enum { N_LAGS = 256, BLOCK_DUMPS = 4096, TONE_CHANNEL = 77 };
static const double DUMP_US = 64, BANDWIDTH_MHZ = 100, TONE_SHARE = 0.05;

static void write_header(FILE *stream)
{
    static const char text[] = "struct WAPP_HEADER {double cent_freq; double bandwidth;"
                               "double wapp_time; int header_size; int num_lags; int nifs;"
                               "int level; int sum; int freqinversion; char obs_date[8];"
                               "char start_time[8];};";
    const double reals[] = {1440, BANDWIDTH_MHZ, DUMP_US};
    const int32_t whole[] = {64, N_LAGS, 1, 1, 1, 1};
    fwrite(text, 1, sizeof text, stream);
    fwrite(reals, 1, sizeof reals, stream);
    fwrite(whole, 1, sizeof whole, stream);
    fputs("2008022906:00:00", stream);
}

/* A flat band and a tone at unit power, and noise on every lag. One block is repeated. */
static Status write_file(const char *path, size_t n_blocks, Error *err)
{
    static uint16_t counts[BLOCK_DUMPS][N_LAGS];
    const double bias = 2 * (DUMP_US - 0.34) * BANDWIDTH_MHZ;
    uint32_t random = 1;
    for (size_t j = 0; j < N_LAGS; j++) {
        const double tone = TONE_SHARE * cos(PI * (double)j * (TONE_CHANNEL + 0.5) / N_LAGS);
        const double measured = van_vleck_measured(3, 1, j == 0 ? 1 : tone);
        for (size_t dump = 0; dump < BLOCK_DUMPS; dump++) {
            random = random * 1664525 + 1013904223;
            counts[dump][j] =
                (uint16_t)lround(bias * (1 + measured) + 200 * (random / 0x1p32 - 0.5));
        }
    }
    AtomicFile file;
    TRY(atomic_file_open(&file, path, err));
    write_header(file.stream);
    for (size_t block = 0; block < n_blocks; block++)
        fwrite(counts, 1, sizeof counts, file.stream);
    return atomic_file_commit(&file, err);
}

/* The largest departure of a block's mean spectrum from what was written. */
static double spectrum_error(const float *spectra)
{
    double largest = 0;
    for (size_t c = 0; c < N_LAGS; c++) {
        double error = -(1 - TONE_SHARE + (c == TONE_CHANNEL ? N_LAGS * TONE_SHARE : 0));
        for (size_t dump = 0; dump < BLOCK_DUMPS; dump++)
            error += spectra[dump * N_LAGS + c] / (double)BLOCK_DUMPS;
        largest = fmax(largest, fabs(error));
    }
    return largest;
}

static Status time_reading(const char *name, const char *path, unsigned n_threads, Error *err)
{
    static float spectra[BLOCK_DUMPS * N_LAGS];
    const double start_s = clock_monotonic_s(), start_cpu_s = clock_process_cpu_s();
    Reader *reader;
    TRY(reader_open(&reader, &path, 1, NULL, with_threads(n_threads), err));
    const uint64_t n_dumps = reader_observation(reader)->n_samples;
    Status status = STATUS_OK;
    for (uint64_t first = 0; first < n_dumps && status == STATUS_OK; first += BLOCK_DUMPS)
        status = reader_read(reader, first, BLOCK_DUMPS, spectra, err);
    reader_close(reader);
    printf("%s_wall_s %g\n", name, clock_monotonic_s() - start_s);
    printf("%s_cpu_s %g\n", name, clock_process_cpu_s() - start_cpu_s);
    printf("%s_error %g\n", name, spectrum_error(spectra));
    return status;
}

static Status run(const char *path, const char *dumps_text, Error *err)
{
    uint32_t n_dumps;
    TRY(parse_count(&n_dumps, dumps_text, "dumps", BLOCK_DUMPS, 1 << 24, err));
    TRY(write_file(path, n_dumps / BLOCK_DUMPS, err));
    printf("observed_s %g\n", (n_dumps - n_dumps % BLOCK_DUMPS) * DUMP_US / 1e6);
    TRY(time_reading("threads", path, thread_count_available(), err));
    TRY(time_reading("vectors", path, 1, err));
    console.vectors = VECTORS_PLAIN;
    return time_reading("plain", path, 1, err);
}

int main(int argc, char **argv)
{
    Error err = {"usage: bench_wapp SCRATCH_FILE DUMPS"};
    if (argc == 3 && console_open(&err) == STATUS_OK && run(argv[1], argv[2], &err) == STATUS_OK)
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return 1;
}
