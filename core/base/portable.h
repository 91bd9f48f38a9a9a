/* The prelude of every header that compiles as C, as CUDA C++ and as OpenCL C. Such headers hold
 * scalar functions that pass structs by value, and include only each other. What follows is for C;
 * a backend's judge_prelude.h takes its place in another language. */
#pragma once

#ifndef PORTABLE
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
/* Always inlined, so that loops over these functions vectorise. */
#define PORTABLE static inline __attribute__((always_inline))
#define PORTABLE_RARE static __attribute__((noinline, unused))
#define PORTABLE_TABLE static const
#define TABLE_POINTER const /* qualifies what points into a PORTABLE_TABLE */
#define UNROLLED _Pragma("GCC unroll 16")

#define DEFINE_BIT_CAST(name, to_type, from_type)                                                  \
    PORTABLE to_type name(from_type from)                                                          \
    {                                                                                              \
        to_type to;                                                                                \
        memcpy(&to, &from, sizeof to);                                                             \
        return to;                                                                                 \
    }
DEFINE_BIT_CAST(bits_of_double, uint64_t, double)
DEFINE_BIT_CAST(double_of_bits, double, uint64_t)
DEFINE_BIT_CAST(bits_of_float, uint32_t, float)
DEFINE_BIT_CAST(float_of_bits, float, uint32_t)
#endif
