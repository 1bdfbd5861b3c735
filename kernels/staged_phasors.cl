/* Complex numbers, for the host and the kernels alike. Floats are only added and multiplied, never
 * fused. A C file that includes it defines Lanes, as a vector of floats, and SHARED. */

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__) /* Offline, only the second. */
#pragma OPENCL FP_CONTRACT OFF
typedef float Lanes;
#define SHARED __attribute__((always_inline))
#endif

typedef struct {
    Lanes re, im;
} Phasors;

SHARED Phasors plus(Phasors a, Phasors b)
{
    const Phasors sum = {a.re + b.re, a.im + b.im};
    return sum;
}

SHARED Phasors minus(Phasors a, Phasors b)
{
    const Phasors difference = {a.re - b.re, a.im - b.im};
    return difference;
}

SHARED Phasors turned(Phasors a, float re, float im)
{
    const Phasors product = {a.re * re - a.im * im, a.re * im + a.im * re};
    return product;
}
