/* What the device's judge needs first, in OpenCL C: see core/judge/device/kernel.h. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;
#define PORTABLE static inline __attribute__((always_inline))
#define PORTABLE_RARE static __attribute__((noinline))
#define PORTABLE_TABLE __constant
#define TABLE_POINTER __constant
#define UNROLLED _Pragma("unroll")
#define bits_of_double(x) as_ulong((double)(x))
#define double_of_bits(x) as_double((ulong)(x))
#define bits_of_float(x) as_uint((float)(x))
#define float_of_bits(x) as_float((uint)(x))

#define KERNEL(name, group_size)                                                                   \
    __kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) void name
#define GLOBAL __global
#define SHARED __local
#define GROUP ((uint)get_group_id(0))
#define THREAD ((uint)get_local_id(0))
#define SYNCHRONISE() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_MAX atomic_max
#define ATOMIC_OR atomic_or
#define ATOMIC_ADD atomic_add
