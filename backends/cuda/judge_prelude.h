/* What the device's judge needs first, in CUDA C++: see core/judge/device/kernel.h. */
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define PORTABLE static __device__ __forceinline__
#define PORTABLE_RARE static __device__ __noinline__
#define PORTABLE_TABLE static __device__ const
#define TABLE_POINTER const
#define UNROLLED _Pragma("unroll")
#define bits_of_double(x) ((uint64_t)__double_as_longlong(x))
#define double_of_bits(x) __longlong_as_double((int64_t)(x))
#define bits_of_float(x) __float_as_uint(x)
#define float_of_bits(x) __uint_as_float(x)
#define INFINITY __uint_as_float(0x7f800000)
#define NAN __uint_as_float(0x7fc00000)

/* cuda_judge_part defines the linkage, and so which entry points are compiled. */
#define KERNEL(name, group_size)                                                                   \
    LINKAGE_OF_##name(extern "C" __global__ __launch_bounds__(group_size)) void name
#define GLOBAL
#define SHARED __shared__
#define GROUP blockIdx.x
#define THREAD threadIdx.x
#define SYNCHRONISE() __syncthreads()
#define ATOMIC_MAX atomicMax
#define ATOMIC_OR atomicOr
#define ATOMIC_ADD atomicAdd
