/* Arrays between kernels hold float16 with COARSE and float32 without; arithmetic is float32.
 * With INLINE_PTX, pairs move and convert in one instruction each, on NVIDIA devices only. */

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

#if COARSE && INLINE_PTX
float2 unpack_pair(uint bits)
{
    float x, y;
    asm("{.reg .f16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
        : "=f"(x), "=f"(y)
        : "r"(bits));
    return (float2)(x, y);
}

uint pack_pair(float2 value)
{
    uint bits;
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(value.x), "f"(value.y));
    return bits;
}
#endif

float2 load_pair(global const Stored *p)
{
#if COARSE && INLINE_PTX
    return unpack_pair(*(global const uint *)p);
#elif COARSE
    return vloada_half2(0, (global const half *)p);
#else
    return *(global const float2 *)p;
#endif
}

void store_pair(float2 value, global Stored *p)
{
#if COARSE && INLINE_PTX
    *(global uint *)p = pack_pair(value);
#elif COARSE
    vstorea_half2_rte(value, 0, (global half *)p);
#else
    *(global float2 *)p = value;
#endif
}

float8 load_eight(global const Stored *p)
{
#if COARSE && INLINE_PTX
    const uint4 bits = *(global const uint4 *)p;
    return (float8)(unpack_pair(bits.x), unpack_pair(bits.y), unpack_pair(bits.z),
                    unpack_pair(bits.w));
#elif COARSE
    return vloada_half8(0, (global const half *)p);
#else
    return *(global const float8 *)p;
#endif
}

void store_eight(float8 value, global Stored *p)
{
#if COARSE && INLINE_PTX
    *(global uint4 *)p = (uint4)(pack_pair(value.s01), pack_pair(value.s23), pack_pair(value.s45),
                                 pack_pair(value.s67));
#elif COARSE
    vstorea_half8_rte(value, 0, (global half *)p);
#else
    *(global float8 *)p = value;
#endif
}

/* Dimension 1 of every launch counts templates, each with `stride` values of the array. */
#define OWN_PART(array, stride) ((array) + get_group_id(1) * (size_t)(stride))
#define OWN_ITEM(items, first_item) ((items) + (first_item) + get_group_id(1))

float2 complex_product(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
