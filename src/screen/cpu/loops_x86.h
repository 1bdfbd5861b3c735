/* What AVX2 and AVX-512 do alike. The including file first defines LANES, Vec, Ints, WIDE(), which
 * names an intrinsic of its width, and load_halves and store_halves, for LANES float16. */

INLINE Vec broadcast(float value)
{
    return WIDE(set1_ps)(value);
}

INLINE Vec in_register(Vec value)
{
    __asm__("" : "+v"(value));
    return value;
}

INLINE Vec add_product(Vec a, Vec b, Vec c)
{
    return WIDE(fmadd_ps)(b, c, a);
}

INLINE Vec subtract_product(Vec a, Vec b, Vec c)
{
    return WIDE(fnmadd_ps)(b, c, a);
}

INLINE Vec twice_less(Vec a, Vec b)
{
    return WIDE(fmsub_ps)(a, broadcast(2), b);
}

INLINE Vec larger_bits(Vec a, Vec b)
{
    return (Vec)WIDE(max_epu32)((Ints)a, (Ints)b);
}

INLINE Vec load_stored(const char *in, size_t sample_bytes)
{
    return sample_bytes == 2 ? WIDE(cvtph_ps)(load_halves((const void *)in))
                             : WIDE(loadu_ps)((const void *)in);
}

INLINE void store_stored(char *out, Vec values, size_t sample_bytes)
{
    if (sample_bytes == 2)
        store_halves((void *)out, WIDE(cvtps_ph)(values, _MM_FROUND_TO_NEAREST_INT));
    else
        WIDE(storeu_ps)((void *)out, values);
}

INLINE void stream(Vec *out, Vec values)
{
    WIDE(stream_ps)((float *)out, values);
}

INLINE void finish_streaming(void)
{
    _mm_sfence();
}

/* A 4 x 4 transposition in every 16 bytes of x[0], x[2], x[4] ... */
INLINE void transpose_fours(Vec fours[LANES], const Vec *x)
{
    Vec pairs[LANES];
    UNROLL
    for (size_t j = 0; j < LANES; j += 2) {
        pairs[j] = WIDE(unpacklo_ps)(x[2 * j], x[2 * j + 2]);
        pairs[j + 1] = WIDE(unpackhi_ps)(x[2 * j], x[2 * j + 2]);
    }
    UNROLL
    for (size_t j = 0; j < LANES; j += 2) {
        const size_t from = j / 4 * 4 + j / 2 % 2;
        fours[j] = WIDE(shuffle_ps)(pairs[from], pairs[from + 2], 0x44);
        fours[j + 1] = WIDE(shuffle_ps)(pairs[from], pairs[from + 2], 0xEE);
    }
}

/* An 8 x 8 transposition in every 16 bytes. */
INLINE void transpose_eights(Ints out[8], const Ints *in)
{
    Ints pairs[8], fours[8];
    UNROLL
    for (size_t j = 0; j < 8; j += 2) {
        pairs[j] = WIDE(unpacklo_epi16)(in[j], in[j + 1]);
        pairs[j + 1] = WIDE(unpackhi_epi16)(in[j], in[j + 1]);
    }
    UNROLL
    for (size_t j = 0; j < 8; j += 2) {
        const size_t from = j / 4 * 4 + j / 2 % 2;
        fours[j] = WIDE(unpacklo_epi32)(pairs[from], pairs[from + 2]);
        fours[j + 1] = WIDE(unpackhi_epi32)(pairs[from], pairs[from + 2]);
    }
    UNROLL
    for (size_t j = 0; j < 4; j++) {
        out[2 * j] = WIDE(unpacklo_epi64)(fours[j], fours[j + 4]);
        out[2 * j + 1] = WIDE(unpackhi_epi64)(fours[j], fours[j + 4]);
    }
}

/* The steps as bytes. Every 16 of them hold four from each vector. */
INLINE Ints pack_steps(const Vec steps[4])
{
    Ints counts[4];
    UNROLL
    for (size_t j = 0; j < 4; j++)
        counts[j] = WIDE(cvttps_epi32)(WIDE(min_ps)(steps[j], broadcast(MAX_STEPS)));
    return WIDE(packus_epi16)(WIDE(packs_epi32)(counts[0], counts[1]),
                              WIDE(packs_epi32)(counts[2], counts[3]));
}
