/* Arrays between kernels hold float16 with COARSE and float32 without; arithmetic is float32. */

#define N_ROWS (N_RESIDUES * 32U << LOG2_DEPTH)
#define POWER_ROW_LENGTH (ROW_LENGTH / 2)

#define UNROLL _Pragma("unroll")
#define KERNEL(size) kernel __attribute__((reqd_work_group_size(size, 1, 1))) void

#if COARSE
typedef ushort Stored;
#define LOAD_ONE(p) vload_half(0, (global const half *)(p))
#define STORE_ONE(value, p) vstore_half_rte(value, 0, (global half *)(p))
#else
typedef float Stored;
#define LOAD_ONE(p) (*(p))
#define STORE_ONE(value, p) (*(p) = (value))
#endif

#if COARSE
/* Through private memory, because some compilers move global halves one at a time. */
float2 unpack_pair(uint bits)
{
    const ushort2 halves = as_ushort2(bits);
    return vload_half2(0, (const half *)&halves);
}

uint pack_pair(float2 value)
{
    ushort2 halves;
    vstore_half2_rte(value, 0, (half *)&halves);
    return as_uint(halves);
}
#endif

float2 load_pair(global const Stored *p)
{
#if COARSE
    return unpack_pair(*(global const uint *)p);
#else
    return *(global const float2 *)p;
#endif
}

void store_pair(float2 value, global Stored *p)
{
#if COARSE
    *(global uint *)p = pack_pair(value);
#else
    *(global float2 *)p = value;
#endif
}

float8 load_eight(global const Stored *p)
{
#if COARSE
    const uint4 bits = *(global const uint4 *)p;
    return (float8)(unpack_pair(bits.x), unpack_pair(bits.y), unpack_pair(bits.z),
                    unpack_pair(bits.w));
#else
    return *(global const float8 *)p;
#endif
}

void store_eight(float8 value, global Stored *p)
{
#if COARSE
    *(global uint4 *)p = (uint4)(pack_pair(value.s01), pack_pair(value.s23), pack_pair(value.s45),
                                 pack_pair(value.s67));
#else
    *(global float8 *)p = value;
#endif
}

/* Where sample i of a resampled series is kept. For our FFT, 16 samples from each of four rows lie
 * together, since that is what neighbouring work items read. */
uint sample_place(uint i)
{
#if LIBRARY_FFT
    return i;
#else
    return (i & ~(4 * ROW_LENGTH - 16)) | (i & (ROW_LENGTH - 16)) << 2 | i / ROW_LENGTH % 4 << 4;
#endif
}

/* Dimension 1 of every launch counts templates, each with `stride` values of the array. */
#define OWN_PART(array, stride) ((array) + get_group_id(1) * (size_t)(stride))
#ifdef __AMDGCN__ /* With a 64-bit index, LLVM 15 crashes when it compiles for GCN 1. */
#define OWN_ITEM(items, first_item) ((items) + ((first_item) + (uint)get_group_id(1)))
#else
#define OWN_ITEM(items, first_item) ((items) + (first_item) + get_group_id(1))
#endif

float2 complex_product(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
