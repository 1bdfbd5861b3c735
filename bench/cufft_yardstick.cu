// Prints the microseconds that cuFFT's float real FFT, out of place, takes for each length given.
// Built by part_gpu.py where nvcc exists; nothing else in the project uses CUDA.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cufft.h>
#include <random>
#include <vector>

static void check(int code, const char *what)
{
    if (code != 0) {
        fprintf(stderr, "cufft_yardstick: %s failed (%d)\n", what, code);
        exit(1);
    }
}

static float best_microseconds(cufftHandle plan, float *series, cufftComplex *spectrum)
{
    const int rounds = 5, repeats = 50;
    cudaEvent_t start, end;
    check(cudaEventCreate(&start) | cudaEventCreate(&end), "cudaEventCreate");
    float best_ms = INFINITY;
    for (int round = 0; round < rounds; round++) {
        check(cudaEventRecord(start), "cudaEventRecord");
        for (int repeat = 0; repeat < repeats; repeat++)
            check(cufftExecR2C(plan, series, spectrum), "cufftExecR2C");
        check(cudaEventRecord(end) | cudaEventSynchronize(end), "cudaEventSynchronize");
        float taken_ms;
        check(cudaEventElapsedTime(&taken_ms, start, end), "cudaEventElapsedTime");
        best_ms = std::min(best_ms, taken_ms);
    }
    return 1e3F * best_ms / repeats;
}

static float measure(size_t length)
{
    std::vector<float> noise(length);
    std::minstd_rand generator;
    double sum = 0;
    for (float &sample : noise)
        sum += sample = std::generate_canonical<float, 24>(generator);
    float *series;
    cufftComplex *spectrum, first_bin;
    cufftHandle plan;
    check(cudaMalloc(&series, length * sizeof *series), "cudaMalloc");
    check(cudaMalloc(&spectrum, (length / 2 + 1) * sizeof *spectrum), "cudaMalloc");
    check(cudaMemcpy(series, noise.data(), length * sizeof *series, cudaMemcpyDefault), "a copy");
    check(cufftPlan1d(&plan, (int)length, CUFFT_R2C, 1), "cufftPlan1d");
    const float microseconds = best_microseconds(plan, series, spectrum);
    check(cudaMemcpy(&first_bin, spectrum, sizeof first_bin, cudaMemcpyDefault), "a copy");
    check(!(fabs(first_bin.x - sum) < 1e-4 * sum), "the check of bin 0");
    check(cufftDestroy(plan) | cudaFree(series) | cudaFree(spectrum), "the clean-up");
    return microseconds;
}

int main(int argc, char **argv)
{
    for (int a = 1; a < argc; a++)
        printf("%.2f\n", measure(strtoul(argv[a], nullptr, 10)));
}
