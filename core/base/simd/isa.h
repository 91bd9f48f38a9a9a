/* All that is known of the processor's instruction sets, but for SLEEF's names in sleef.h.
 *
 * A lone hot function is marked VECTORISED. A file of loops that needs vector types, or that tests
 * must run under each instruction set, is listed in ulpscope_per_isa and compiled once for each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Compiles a function for each instruction set, and chooses among them when the program loads. It
 * must be static, with a name that no other has: clang gives such a function no symbol that another
 * file can call, but exports its resolver. */
#ifdef __SANITIZE_THREAD__
/* The resolver would run before that sanitizer has started. */
#define VECTORISED
#else
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

enum isa {
    ISA_BASELINE,
    ISA_AVX2,
    ISA_AVX512,
    ISA_COUNT,
};

/* The best that this machine has. */
enum isa isa_best(void);

/* A file that is compiled for each names what it exports with FOR_THIS_ISA. Its header declares
 * them all with FOR_EACH_ISA, and callers get the address of one with FOR_ISA. */
#if defined(__AVX512F__)
#define FOR_THIS_ISA(name) name##_avx512
#elif defined(__AVX2__)
#define FOR_THIS_ISA(name) name##_avx2
#else
#define FOR_THIS_ISA(name) name##_baseline
#endif
#define FOR_EACH_ISA(name) name##_baseline, name##_avx2, name##_avx512
#define FOR_ISA(name, isa)                                                                         \
    ((isa) == ISA_AVX512 ? &name##_avx512 : (isa) == ISA_AVX2 ? &name##_avx2 : &name##_baseline)

/* Gives this thread the default floating-point environment, with subnormals flushed if asked. */
void simd_set_flushing(bool flushes);

/* This thread's rounding mode, flushing and traps, as a number to compare. */
uint32_t simd_float_mode(void);
bool simd_float_mode_is_default(void);

/* A copy whose stores skip this core's cache, which takes half the time if another core reads the
 * bytes next. to and size_bytes are multiples of 16. */
void simd_copy_past_cache(void *to, const void *from, size_t size_bytes);

enum simd_estimate {
    ESTIMATE_RECIPROCAL, /* of a */
    ESTIMATE_RSQRT,      /* of a */
    ESTIMATE_QUOTIENT,   /* a times the reciprocal of b */
};

/* Applies the processor's approximate instructions. a and b must both hold count values. */
void simd_estimate(enum simd_estimate kind, const float *a, const float *b, float *result,
                   size_t count);
