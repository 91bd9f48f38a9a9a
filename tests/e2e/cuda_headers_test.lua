-- What backends/cuda declares by hand, against the toolkit's headers.
local t = require "harness"

local INCLUDE = "/usr/local/cuda/include"

-- Types match if they have the same size, and pointers if what they point to does. Each side's
-- handles point to a struct that is never defined, which counts as void.
local PRELUDE = [[
#include <cstddef>
#include <cuda.h>
#include <nvrtc.h>
#include <string_view>
template <class T, class = void> constexpr size_t shape = 0;
template <class T> constexpr size_t shape<T, decltype(void(sizeof(T)))> = sizeof(T);
template <class A, class B> constexpr bool match = shape<A> == shape<B>;
template <class A, class B> constexpr bool match<A *, B> = false;
template <class A, class B> constexpr bool match<A, B *> = false;
template <class A, class B> constexpr bool match<A *, B *> = match<A, B>;
template <> constexpr bool match<void *, CUuuid *> = sizeof(CUuuid) == 16;
template <class R, class... A, class S, class... B>
constexpr bool same_abi(R (*)(A...), S (*)(B...)) { return match<R, S> && (match<A, B> && ...); }
#define TEXT(name) #name
#define SYMBOL(name) std::string_view(TEXT(name))
#define CHECK(result, name, ...) static_assert(same_abi((result(*)(__VA_ARGS__))0, name));
]]

local CONSTANTS = {
    CUDA_ERROR_STUB_LIBRARY = "CUDA_ERROR_STUB_LIBRARY",
    CUDA_ATTRIBUTE_KILOHERTZ = "CU_DEVICE_ATTRIBUTE_CLOCK_RATE",
    CUDA_ATTRIBUTE_MULTIPROCESSORS = "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT",
    CUDA_ATTRIBUTE_CAPABILITY_MAJOR = "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
    CUDA_ATTRIBUTE_CAPABILITY_MINOR = "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
    CUDA_ATTRIBUTE_F32_TO_F64_RATIO = "CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO",
    CUDA_ATTRIBUTE_EXPORTS_FILES =
        "CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED",
    CUDA_STREAM_NON_BLOCKING = "CU_STREAM_NON_BLOCKING",
    CUDA_EVENT_BLOCKING_SYNC = "CU_EVENT_BLOCKING_SYNC",
    CUDA_EVENT_DISABLE_TIMING = "CU_EVENT_DISABLE_TIMING",
    CUDA_ALLOCATION_PINNED = "CU_MEM_ALLOCATION_TYPE_PINNED",
    CUDA_LOCATION_DEVICE = "CU_MEM_LOCATION_TYPE_DEVICE",
    CUDA_HANDLE_FILE = "CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR",
    CUDA_ACCESS_READ_WRITE = "CU_MEM_ACCESS_FLAGS_PROT_READWRITE",
}

-- The prototypes compare only the sizes of the structs.
local FIELDS = [[
#define FIELD(ours, our_field, theirs, field) \
    static_assert(offsetof(ours, our_field) == offsetof(theirs, field));
FIELD(cuda_allocation_properties, handle_types, CUmemAllocationProp, requestedHandleTypes)
FIELD(cuda_allocation_properties, location_type, CUmemAllocationProp, location.type)
FIELD(cuda_allocation_properties, device, CUmemAllocationProp, location.id)
FIELD(cuda_access, device, CUmemAccessDesc, location.id)
FIELD(cuda_access, flags, CUmemAccessDesc, flags)
FIELD(cuda_external_handle, file, CUDA_EXTERNAL_MEMORY_HANDLE_DESC, handle.fd)
FIELD(cuda_external_handle, bytes, CUDA_EXTERNAL_MEMORY_HANDLE_DESC, size)
FIELD(cuda_external_handle, flags, CUDA_EXTERNAL_MEMORY_HANDLE_DESC, flags)
FIELD(cuda_external_range, bytes, CUDA_EXTERNAL_MEMORY_BUFFER_DESC, size)
static_assert(+CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD ==
              +CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
]]

local function compile_checks(driver, nvrtc)
    if not t.exists(INCLUDE .. "/nvrtc.h") then
        t.skip("no CUDA toolkit")
    end
    local lines = { PRELUDE }
    for declaration in (driver .. nvrtc):gmatch("typedef [^;]*;") do
        lines[#lines + 1] = declaration:gsub("struct ", "struct our_")
    end
    for definition in driver:gmatch("\nstruct [%w_]+ %b{};") do
        lines[#lines + 1] = definition
    end
    lines[#lines + 1] = FIELDS
    for name, value in driver:gmatch("(CUDA_[%w_]+) = (%d+)") do
        lines[#lines + 1] = ("static_assert(%s == %s);"):format(assert(CONSTANTS[name]), value)
    end
    lines[#lines + 1] = driver:match("#define CUDA_FUNCTIONS.-[^\\]\n")
    lines[#lines + 1] = nvrtc:match("#define NVRTC_FUNCTIONS.-[^\\]\n")
    lines[#lines + 1] = [[
        // The older cuDeviceGetUuid is wanted: see driver.c.
        #define DRIVER(name, suffix, ...) CHECK(int, cu##name, __VA_ARGS__) static_assert( \
            SYMBOL(cu##name) == "cu" #name suffix || SYMBOL(name) == "DeviceGetUuid");
        #define COMPILER(result, name, ...) CHECK(result, nvrtc##name, __VA_ARGS__)
        CUDA_FUNCTIONS(DRIVER)
        NVRTC_FUNCTIONS(COMPILER)]]
    return t.execute({ "c++", "-std=c++17", "-fsyntax-only", "-I", INCLUDE,
        t.write("checks.cc", table.concat(lines, "\n")) })
end

local DRIVER, NVRTC = t.read("backends/cuda/driver.h"), t.read("backends/cuda/nvrtc.c")

t.test("our prototypes, symbols and constants are the toolkit's", function()
    t.exits(compile_checks(DRIVER, NVRTC), 0)
end)

t.test("a wrong type, symbol, constant or field would be found", function()
    local driver = DRIVER:gsub("size_t count", "unsigned count", 1):gsub("= 87", "= 86")
        :gsub('MemFree, "_v2"', 'MemFree, ""'):gsub("offset, bytes;", "bytes, offset;")
    local run = compile_checks(driver, (NVRTC:gsub("size_t %*size", "int *size", 1)))
    t.equal(select(2, run.stderr:gsub("error: static.assert", "")), 5)
end)

t.finish()
