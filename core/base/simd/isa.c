#include "core/base/simd/isa.h"

#include <fenv.h>
#include <fpu_control.h>
#include <pmmintrin.h>

enum isa isa_best(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return ISA_BASELINE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return ISA_AVX512;
    return ISA_AVX2;
}

void simd_set_flushing(bool flushes)
{
    fesetenv(FE_DFL_ENV);
    if (flushes)
        _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}

uint32_t simd_float_mode(void)
{
    fpu_control_t x87;
    _FPU_GETCW(x87);
    return (uint32_t)x87 << 16 | (_mm_getcsr() & ~_MM_EXCEPT_MASK);
}

bool simd_float_mode_is_default(void)
{
    return simd_float_mode() == ((uint32_t)_FPU_DEFAULT << 16 | _MM_MASK_MASK);
}

void simd_copy_past_cache(void *to, const void *from, size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes / sizeof(__m128i); i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
    _mm_sfence();
}

static __m128 estimate(enum simd_estimate kind, __m128 a, __m128 b)
{
    if (kind == ESTIMATE_RSQRT)
        return _mm_rsqrt_ps(a);
    return kind == ESTIMATE_RECIPROCAL ? _mm_rcp_ps(a) : _mm_mul_ps(a, _mm_rcp_ps(b));
}

void simd_estimate(enum simd_estimate kind, const float *a, const float *b, float *result,
                   size_t count)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        _mm_storeu_ps(result + i, estimate(kind, _mm_loadu_ps(a + i), _mm_loadu_ps(b + i)));
    for (; i < count; i++)
        _mm_store_ss(result + i, estimate(kind, _mm_load_ss(a + i), _mm_load_ss(b + i)));
}
