/* What the cuda backend's files share. */
#pragma once

#include "backends/emit/emitter.h"
#include "backends/promises.h"

/* CUDA C++ that needs no header. An entry point takes (struct launch, inputs, outputs). */
extern const struct dialect cuda_dialect;
extern const struct api_promises cuda_promises;

/* Holds a kernel that calls an original. */
#define KERNEL_NAMESPACE "ulp_kernel"

/* A judge's source with only one of its entry points, or with all the others. names lists them all
 * before its NULL. The caller frees it. */
char *cuda_judge_part(const char *source, char *const *names, size_t entry, bool is_alone);

/* NVRTC, NVIDIA's run-time compiler, needs no driver, and once loaded it is thread-safe. */

/* Loads an NVRTC whose code a driver for this major version of CUDA can run: the newest under
 * CUDA_HOME, or else on the library path, or else under /usr/local/cuda. */
enum status nvrtc_load(int driver_major, struct error *err);

/* "NVRTC 13.0"; the caller frees it. */
char *nvrtc_name(void);

/* The flag that picks code for a device, such as "-arch=sm_90" for capability 90; the caller frees
 * it. It asks for PTX if the device is newer than NVRTC, and is NULL if the device is too old. */
char *nvrtc_architecture_flag(int capability);

/* The capability that this flag names, or 0. */
int nvrtc_architecture(int capability);

/* flags ends with NULL. The caller frees *image, a cubin or PTX. On failure, err has the log. */
enum status nvrtc_compile(const char *source, const char *const *flags, void **image,
                          struct error *err);

/* A copy of the flags, with what users' code needs: the toolkit's headers, and leave to define
 * functions for the host. */
char **nvrtc_flags_for_original(char *const *flags);
